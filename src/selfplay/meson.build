sources = files(
  'game_recorder.cc',
  'label.cc',
  'openings.cc',
  'selfplay_game.cc',
  'side_flags.cc',
  'sprt.cc',
  'standings.cc',
  'tournament.cc',
)
