sources = files(
  'chosen_games.cc',
  'conversion.cc',
  'game_filter.cc',
  'game_walk.cc',
  'network_scorer.cc',
  'network_scores.cc',
  'record_folder.cc',
  'teacher_games.cc',
  'uci_teacher.cc',
)
