sources = files(
  'run_folder.cc',
  'settings.cc',
)
