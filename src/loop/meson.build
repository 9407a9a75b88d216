sources = files(
  'generation.cc',
  'loop.cc',
)
