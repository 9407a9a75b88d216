sources = files(
  'child_process.cc',
  'cluster.cc',
  'files.cc',
  'lc0_folders.cc',
  'machine.cc',
  'pages.cc',
  'shared_library.cc',
  'terminal.cc',
)
