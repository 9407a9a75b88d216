sources = files(
  'backendbench.cc',
  'benchmark.cc',
  'describenet.cc',
  'selftest.cc',
  'subcommands.cc',
  'suite.cc',
  'uci.cc',
)
