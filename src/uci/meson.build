sources = files(
  'channel.cc',
  'commands.cc',
  'config_file.cc',
  'info_lines.cc',
  'perft_job.cc',
  'session.cc',
)
