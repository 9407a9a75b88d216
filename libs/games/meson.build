sources = files('archive_reader.cc', 'game_files.cc', 'text_decoder.cc')
needs += dependency('libarchive')
if is_windows
  needs += declare_dependency(
    link_with: static_library('code_pages', 'windows/converter.cc', dependencies: base_dep),
  )
else
  sources += files('converter.cc')
  needs += dependency('iconv')
endif
