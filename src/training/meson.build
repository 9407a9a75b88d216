sources = files(
  'batch_source.cc',
  'checkpoint.cc',
  'data_summary.cc',
  'examples.cc',
  'game_reader.cc',
  'learning/learner.cc',
  'learning/orthogonalisation.cc',
  'learning/replica.cc',
  'report_page.cc',
  'tensorboard.cc',
  'trainer.cc',
  'learning/training_checks.cc',
)
