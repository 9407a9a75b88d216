sources = files(
  'builder.cc',
  'fusion.cc',
  'graph.cc',
  'layers.cc',
  'training/gradients.cc',
  'training/parameter_layout.cc',
  'training/program.cc',
)
