# These fail to link if a folder calls into one that it does not list.
empty_main = static_library('empty_main', 'support/empty_main.cc')
foreach name, layer : layers
  executable(
    name + '_links',
    link_whole: [empty_main, get_variable(name + '_library')],
    dependencies: get_variable(name + '_needs') + (name in ['backends', 'diagnostics', 'cli'] ? [cuda_dep] : []),
  )
endforeach

if meson.is_cross_build()
  # Debian's package has the sources too, for this use.
  mock = '/usr/src/googletest/googlemock'
  test = '/usr/src/googletest/googletest'
  folders = include_directories(mock, mock / 'include', test, test / 'include', is_system: true)
  gmock = declare_dependency(
    include_directories: folders,
    link_with: static_library(
      'gmock',
      [mock / 'src/gmock-all.cc', mock / 'src/gmock_main.cc', test / 'src/gtest-all.cc'],
      include_directories: folders,
      override_options: ['optimization=0', 'warning_level=0'],
    ),
  )
else
  gmock = dependency('gmock_main')
endif

test_needs = [
  cli_dep,
  gmock,
  declare_dependency(
    include_directories: '.',
    compile_args: [
      '-DSALVO_PROGRAM="@0@"'.format(salvo.full_path()),
      '-DSALVO_TESTS="@0@"'.format(meson.current_source_dir()),
      '-DSALVO_SHARED_DATA="@0@"'.format(meson.project_source_root() / '../shared/data'),
    ],
  ),
]
# Optimising the tests would take longer than it saves.
test_options = ['optimization=0', 'unity_size=18']
test_support = files('support/games.cc', 'support/private_cache.cc')

threaded_sources = files(
  'backends/cpu_backend_test.cc',
  'backends/spread_backend_test.cc',
  'chess/tablebases_test.cc',
  'neural/cache_test.cc',
  'search/engine_test.cc',
  'search/search_test.cc',
  'uci/session_test.cc',
)
test_sources = threaded_sources + files(
  'backends/backend_options_test.cc',
  'backends/cpu_arithmetic_test.cc',
  'backends/cpu_precision_test.cc',
  'backends/every_backend_test.cc',
  'backends/golden_test.cc',
  'backends/layer_choice_test.cc',
  'backends/onnx_backend_test.cc',
  'backends/race_test.cc',
  'backends/registry_test.cc',
  'chess/epd_test.cc',
  'chess/fen_test.cc',
  'chess/game_test.cc',
  'chess/mate_test.cc',
  'chess/notation_test.cc',
  'chess/perft_test.cc',
  'chess/pgn_test.cc',
  'cli/command_line_test.cc',
  'fuzz/mutation_test.cc',
  'fuzz/targets.cc',
  'graph/builder_test.cc',
  'graph/formula_test.cc',
  'graph/fusion_test.cc',
  'lczero/network_file_test.cc',
  'lczero/tensor_encoding_test.cc',
  'neural/encoder_test.cc',
  'neural/evaluation_test.cc',
  'neural/network_test.cc',
  'search/endgame_test.cc',
  'search/kept_graph_test.cc',
  'search/node_test.cc',
  'search/score_test.cc',
  'search/style_test.cc',
  'search/time_budget_test.cc',
  'selfplay/selfplay_test.cc',
  'selfplay/sprt_test.cc',
  'system/files_test.cc',
  'training/gradient_test.cc',
  'training/input_test.cc',
)
if has_kernels
  test_sources += files('cuda/real_libraries_test.cc')
endif
salvo_tests = executable(
  'salvo_tests',
  test_sources + test_support + manifest,
  # Unoptimised, they have more sections than Windows' usual object files hold.
  cpp_args: is_windows ? ['-Wa,-mbig-obj'] : [],
  dependencies: [test_needs, cuda_dep],
  override_options: test_options,
)
test('salvo', salvo_tests, depends: salvo, protocol: 'gtest', timeout: 1200)
# For ThreadSanitizer, which has nothing to find in the others.
executable(
  'threaded_tests',
  threaded_sources + test_support,
  dependencies: [test_needs, cuda_dep],
  override_options: test_options,
  build_by_default: false,
)

if has_cuda and not meson.is_cross_build()
  subdir('cuda_host')
  gpu_tests = executable(
    'gpu_tests',
    files(
      'backends/every_backend_test.cc',
      'cuda/dense_layer_test.cc',
      'cuda/emulator_test.cc',
      'cuda/gpu_accuracy_test.cc',
      'cuda/gpu_choice_test.cc',
      'cuda/gpu_training_test.cc',
      'cuda/kernel_test.cc',
    ),
    test_support,
    dependencies: [test_needs, emulated_cuda_dep],
    override_options: test_options,
  )
  test('gpu', gpu_tests, protocol: 'gtest', timeout: 1200)
  executable(
    'list-launches',
    'cuda_host/list_launches.cc',
    dependencies: [backends_dep, emulated_cuda_dep, json],
    override_options: test_options,
  )
  executable('salvo-emulated', link_whole: main, dependencies: [cli_dep, emulated_cuda_dep])
endif
