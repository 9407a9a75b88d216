sources = files(
  'backend_options.cc',
  'comparison.cc',
  'cpu/cpu_backend.cc',
  'cpu/cpu_training.cc',
  'cpu/crew.cc',
  'cpu/pass.cc',
  'cpu/precision_choice.cc',
  'cpu/program.cc',
  'cpu/scheduler.cc',
  'cpu/weight_packer.cc',
  'fallback_backend.cc',
  'gpu_backend.cc',
  'random_backend.cc',
  'reference/reference_backend.cc',
  'registry.cc',
  'serial_backend.cc',
  'spread_backend.cc',
  'trivial_backend.cc',
)

highway = dependency('libhwy')
# Compiled once for each instruction set. Checking every unrolled access for these faults would add
# minutes to a sanitizer build; the address sanitizer still sees them all.
needs += declare_dependency(
  link_with: static_library(
    'cpu_kernels',
    'cpu/arithmetic.cc',
    'cpu/kernels.cc',
    'cpu/training_kernels.cc',
    override_options: ['unity=off'] + (get_option('optimization') == 'g' ? ['optimization=1'] : []),
    cpp_args: [
      '-fno-sanitize=alignment,bounds,null,object-size,pointer-overflow',
      # These two let the compiler vectorise the formulas of training.
      '-fopenmp-simd',
      '-fno-trapping-math',
    ],
    dependencies: [neural_dep, highway],
  ),
  dependencies: highway,
)
