sources = files(
  'backend_names.cc',
  'backend_options.cc',
  'batch_sizes.cc',
  'comparison.cc',
  'cpu/cpu_backend.cc',
  'cpu/int8_layer.cc',
  'cpu/pass.cc',
  'cpu/precision_choice.cc',
  'cpu/program.cc',
  'cpu/threads/scheduler.cc',
  'cpu/threads/thread_team.cc',
  'cpu/weight_packer.cc',
  'cuda/cuda_kinds.cc',
  'host/host_training_device.cc',
  'host/random_backend.cc',
  'host/serial_backend.cc',
  'onnx/model_session.cc',
  'onnx/onnx_backend.cc',
  'onnx/onnx_kinds.cc',
  'onnx/providers.cc',
  'onnx/runtime.cc',
  'precision/calibration.cc',
  'precision/layer_choice.cc',
  'race.cc',
  'reference/reference_backend.cc',
  'registry.cc',
  'startup_cache.cc',
  'wrappers/fallback_backend.cc',
  'wrappers/spread_backend.cc',
)

highway = dependency('libhwy')
# Compiled once for each instruction set. Checking every unrolled access for these faults would add
# minutes to a sanitizer build; the address sanitizer still sees them all.
needs += declare_dependency(
  link_with: static_library(
    'cpu_kernels',
    'cpu/arithmetic/arithmetic.cc',
    'cpu/kernels/kernels.cc',
    'cpu/training/training_kernels.cc',
    override_options: ['unity=off'] + (get_option('optimization') == 'g' ? ['optimization=1'] : []),
    cpp_args: [
      '-fno-sanitize=alignment,bounds,null,object-size,pointer-overflow',
      # Lets the compiler vectorise the formulas of libs/graph.
      '-fno-trapping-math',
    ],
    dependencies: [neural_dep, highway],
  ),
  dependencies: highway,
)
