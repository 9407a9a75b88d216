needs = [
  neural_dep,
  cuda_headers,
  meson.get_compiler('cpp').find_library('boost_context'),
  declare_dependency(include_directories: '..'),
]
emulated_cuda_dep = declare_dependency(
  link_with: [
    cuda_host_code,
    # The sanitizers are for the kernels. Here they would only cost time.
    static_library(
      'cuda_stand_ins',
      files('block.cc', 'cublas.cc', 'cudnn.cc', 'cutlass.cc', 'driver.cc', 'nccl.cc'),
      cpp_args: ['-O3', '-fno-sanitize=all', '-U_GLIBCXX_ASSERTIONS'],
      dependencies: needs,
    ),
  ],
  # Nothing calls the kernels by name: each adds itself to the driver's list.
  link_whole: static_library(
    'emulated_kernels',
    'kernels.cc',
    cpp_args: ['-O1', '-fno-strict-aliasing', '-Wno-unknown-pragmas'],
    dependencies: needs,
  ),
  dependencies: needs,
)
