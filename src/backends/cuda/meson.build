# Sets cuda_dep, for either the real backends or the ones that say why they are absent.
fs = import('fs')
cpp = meson.get_compiler('cpp')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
has_cuda = nvcc.found()
if has_cuda
  toolkit = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
  toolkit = fs.parent(fs.parent(toolkit))
  # conda-forge's toolkit has its headers only here.
  for_target = toolkit / 'targets' / host_machine.cpu_family() + '-linux'
  toolkit = fs.exists(for_target / 'include/cuda.h') ? for_target : toolkit
  # Debian's toolkit is in the compiler's own folders, and naming those breaks its headers.
  cuda_args = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
  has_cuda = cpp.has_header('cudnn.h', args: cuda_args, required: get_option('cuda'))
endif

if has_cuda
  cuda_headers = declare_dependency(compile_args: cuda_args + '-Wno-deprecated-declarations')
  # The tests also link these against stand-ins for everything else here.
  cuda_host_code = static_library(
    'cuda_host_code',
    'inference/cuda_backend.cc',
    'inference/cudnn_convolver.cc',
    'inference/device_batch.cc',
    'inference/device_network.cc',
    'inference/mma_convolver.cc',
    'inference/stream_context.cc',
    'runtime/cudnn_layer.cc',
    'runtime/device.cc',
    'runtime/matrix_multiplier.cc',
    'runtime/primitive_check.cc',
    'runtime/runtime.cc',
    'training/gradient_exchange.cc',
    'training/training_convolver.cc',
    'training/training_device.cc',
    dependencies: [neural_dep, cuda_headers],
  )
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  targets = []
  newest = ''
  foreach architecture : get_option('gpu_architectures')
    if 'sm_' + architecture in known
      targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
      newest = architecture.to_int() <= 90 or newest == '' ? architecture : newest
    endif
  endforeach
endif

has_kernels = has_cuda and targets.length() > 0
if has_kernels
  # The driver compiles this for cards that came after the toolkit.
  targets += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest)
  checks = get_option('werror') ? ['-Werror=all-warnings', '-Xptxas=-warn-spills,-warn-lmem-usage,-Werror'] : []
  kernels = []
  # Meson's own CUDA support would not rebuild a kernel when one of its headers changes.
  foreach name : ['formula_kernels', 'kernels', 'mma_convolution', 'primitive_probe', 'transformer_kernels']
    kernels += custom_target(
      input: 'kernels' / name + '.cu',
      output: name + '.o',
      depfile: name + '.d',
      command: [
        nvcc, '-std=c++20', '-O3', '--expt-relaxed-constexpr', '--threads=2', '-Xcompiler=-fPIC',
        '-Wno-deprecated-gpu-targets', targets, checks, '-I', meson.project_source_root() / 'src',
        '-I', meson.project_source_root() / 'libs', '-DSALVO_ANYWHERE=__host__ __device__ __forceinline__',
        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
  endforeach
  # The static runtime opens the driver only when it is first called.
  needs = [
    neural_dep,
    cuda_headers,
    cpp.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']),
    cpp.find_library('rt'),
  ]
  cuda_dep = declare_dependency(
    link_with: [cuda_host_code, static_library('cuda', 'runtime/libraries.cc', kernels, dependencies: needs)],
    dependencies: needs,
  )
else
  cuda_dep = declare_dependency(link_with: static_library('cuda', 'absent.cc', dependencies: neural_dep))
endif
