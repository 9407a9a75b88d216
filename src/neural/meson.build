sources = files(
  'architecture.cc',
  'batch_timing.cc',
  'buffer_plan.cc',
  'cache.cc',
  'encoder.cc',
  'evaluation.cc',
  'evaluator.cc',
  'fusion.cc',
  'generated_network.cc',
  'graph_builder.cc',
  'network.cc',
  'network_discovery.cc',
  'policy_index.cc',
  'query.cc',
  'record_planes.cc',
  'residual_tower.cc',
  'transformer.cc',
)

network = get_option('network') == '' ? meson.project_source_root() / 'networks/salvo.pb.gz' : get_option('network')
# The file's hash is in the source, so that the source changes whenever the file does.
configure_file(input: network, output: 'built_in.pb.gz', copy: true)
sources += configure_file(
  input: 'built_in_network.cc.in',
  output: 'built_in_network.cc',
  configuration: {'path': meson.current_build_dir() / 'built_in.pb.gz', 'hash': import('fs').hash(network, 'sha1')},
)
