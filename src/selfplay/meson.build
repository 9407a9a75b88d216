sources = files(
  'conversion.cc',
  'game_recorder.cc',
  'label.cc',
  'openings.cc',
  'selfplay_game.cc',
  'side_flags.cc',
  'standings.cc',
  'tournament.cc',
  'uci_teacher.cc',
)
