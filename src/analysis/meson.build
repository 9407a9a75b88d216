sources = files(
  'analysed_game.cc',
  'analysis.cc',
  'json_output.cc',
)
