sources = files(
  'chunk_list.cc',
  'gzip_file.cc',
  'message_stream.cc',
  'network_file.cc',
  'network_writer.cc',
  'tensor_encoding.cc',
  'training_record.cc',
  'weights_schema.cc',
)
needs += dependency('libarchive')
