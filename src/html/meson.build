sources = files(
  'line_chart.cc',
  'page.cc',
)
sources += configure_file(
  input: embedded_text,
  output: 'page.css.cc',
  configuration: {'name': 'kPageStyle', 'text': fs.read('page.css')},
)
