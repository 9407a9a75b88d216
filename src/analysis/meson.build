sources = files(
  'analysed_game.cc',
  'analysis.cc',
  'analysis_writer.cc',
  'annotation.cc',
)
foreach constant, file : {'kViewerStyle': 'viewer.css', 'kViewerMarkup': 'viewer.html', 'kViewerScript': 'viewer.js'}
  sources += configure_file(
    input: embedded_text,
    output: file + '.cc',
    configuration: {'name': constant, 'text': fs.read(file)},
  )
endforeach
