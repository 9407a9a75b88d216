sources = files(
  'child_process.cc',
  'cluster.cc',
  'dot_products.cc',
  'files.cc',
  'lc0_folders.cc',
  'pages.cc',
  'shared_library.cc',
  'terminal.cc',
)

native_sources = []
foreach file : ['child_process.cc', 'files.cc', 'machine.cc', 'process.cc']
  native_sources += files((is_windows ? 'windows' : 'posix') / file)
endforeach
if is_windows
  # Apart from the rest, as the macros of windows.h would rename their functions.
  needs += declare_dependency(
    link_with: static_library(
      'windows',
      native_sources + files('windows/utf8_paths.cc'),
      include_directories: '..',
      dependencies: base_dep,
    ),
    link_args: '-Wl,--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_',
    dependencies: compiler.find_library('winmm'),
  )
  manifest = import('windows').compile_resources('windows/salvo.rc', depend_files: 'windows/salvo.manifest')
else
  sources += native_sources
  needs += dependency('dl')
  manifest = []
endif
