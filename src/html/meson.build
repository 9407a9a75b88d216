sources = files(
  'line_chart.cc',
  'page.cc',
)
