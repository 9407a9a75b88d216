sources = files(
  'bulk_evaluator.cc',
  'cache.cc',
  'encoding/encoder.cc',
  'encoding/policy_index.cc',
  'encoding/record_planes.cc',
  'evaluation.cc',
  'evaluator.cc',
  'material.cc',
  'models/architecture.cc',
  'models/generated_network.cc',
  'models/network.cc',
  'models/network_discovery.cc',
  'models/onnx_network.cc',
  'models/residual_tower.cc',
  'models/transformer.cc',
  'sample_batches.cc',
)

network = get_option('network') == '' ? meson.project_source_root() / 'networks/salvo.pb.gz' : get_option('network')
# The file's hash is in the source, so that the source changes whenever the file does.
configure_file(input: network, output: 'built_in.pb.gz', copy: true)
sources += configure_file(
  input: 'models/built_in_network.cc.in',
  output: 'built_in_network.cc',
  configuration: {
    'path': meson.current_build_dir() / 'built_in.pb.gz',
    'hash': fs.hash(network, 'sha1'),
    'section': is_windows ? '.rdata' : '.rodata',
  },
)
