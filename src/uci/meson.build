sources = files(
  'channel.cc',
  'commands.cc',
  'config_file.cc',
  'engine_options.cc',
  'ignored_options.cc',
  'info_lines.cc',
  'search_options.cc',
  'session.cc',
)
