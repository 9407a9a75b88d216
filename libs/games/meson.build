sources = files(
  'archive_reader.cc',
  'game_files.cc',
  'text_decoder.cc',
)
needs += [dependency('libarchive'), dependency('iconv')]
