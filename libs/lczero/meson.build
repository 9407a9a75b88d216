sources = files(
  'gzip_file.cc',
  'message_stream.cc',
  'network_file.cc',
  'tensor_encoding.cc',
  'weights_schema.cc',
)
