sources = files(
  'channel.cc',
  'commands.cc',
  'engine_options.cc',
  'info_lines.cc',
  'option_set.cc',
  'score.cc',
  'search_options.cc',
  'session.cc',
)
