# Sets cuda_dep, for either the real backends or the ones that say why they are absent.
fs = import('fs')
cpp = meson.get_compiler('cpp')
toolkit = get_option('gpu_toolkit')
# A toolkit that was named must work.
wanted = toolkit == '' or get_option('cuda').disabled() ? get_option('cuda') : true
places = toolkit == '' ? ['nvcc', '/usr/local/cuda/bin/nvcc'] : [meson.project_source_root() / toolkit / 'bin/nvcc']
nvcc = find_program(places, native: true, required: wanted)
has_cuda = nvcc.found()
if has_cuda
  program = toolkit == '' ? run_command('realpath', nvcc.full_path(), check: true).stdout().strip() : places[0]
  toolkit = fs.parent(fs.parent(program))
  # conda-forge's toolkit has its headers only here.
  for_target = toolkit / 'targets' / build_machine.cpu_family() + '-linux'
  toolkit = fs.exists(for_target / 'include/cuda.h') ? for_target : toolkit
  # Debian's toolkit is in the compiler's own folders, and naming those breaks its headers.
  cuda_args = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
  has_cuda = cpp.has_header('cudnn.h', args: cuda_args, required: wanted)
endif

if has_cuda
  cuda_headers = declare_dependency(compile_args: cuda_args + '-Wno-deprecated-declarations')
  # The tests also link these against stand-ins for everything else here.
  cuda_host_code = static_library(
    'cuda_host_code',
    'inference/cuda_backend.cc',
    'inference/cudnn_convolver.cc',
    'inference/dense_multiplier.cc',
    'inference/device_batch.cc',
    'inference/device_network.cc',
    'inference/int8_layer.cc',
    'inference/mma_convolver.cc',
    'inference/narrowing.cc',
    'inference/stream_context.cc',
    'runtime/cudnn_layer.cc',
    'runtime/device.cc',
    'runtime/kernel_calls.cc',
    'runtime/launch.cc',
    'runtime/launch_timer.cc',
    'runtime/matrix_multiplier.cc',
    'runtime/primitive_check.cc',
    'runtime/runtime.cc',
    'runtime/timings.cc',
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
  names = ['kernels', 'formula_kernels', 'mma_convolution', 'primitive_probe', 'transformer_kernels']
  # conda-forge's package installs into the toolkit, and NVIDIA's wheel beside its other wheels.
  named = get_option('gpu_cutlass')
  places = [toolkit / 'include', toolkit / '../../include', toolkit / '../../cutlass_library/source/include']
  cutlass = []
  foreach place : named == '' ? places : [meson.project_source_root() / named]
    cutlass = fs.exists(place / 'cutlass/cutlass.h')  ? ['-isystem', place] : cutlass
  endforeach
  if cutlass.length() > 0
    names += 'product'
  else
    assert(named == '', 'gpu_cutlass must name a folder that has cutlass/cutlass.h')
    message('CUTLASS was not found, so GPUs will run dense layers on cuBLAS, and not in int8: see docs/gpu.md')
  endif
  kernels = []
  # nvcc makes only the cards' code, which is the same for every system that Salvo is built for.
  foreach name : names
    kernels += custom_target(
      input: 'kernels' / name + '.cu',
      output: name + '.fatbin',
      depfile: name + '.d',
      command: [
        nvcc, '-std=c++20', '-O3', '--expt-relaxed-constexpr', '--prec-div=false', '--threads=2', '-Xfatbin=-compress-all',
        '-Wno-deprecated-gpu-targets', targets, checks, '-I', meson.project_source_root() / 'src',
        '-I', meson.project_source_root() / 'libs', '-DSALVO_ANYWHERE=__host__ __device__ __forceinline__',
        name == 'product' ? cutlass : [], '-MD', '-MF', '@DEPFILE@', '--fatbin', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
  endforeach
  images = custom_target(
    input: kernels,
    output: 'kernel_images.cc',
    command: [find_program('python3', native: true), files('embed_kernels.py'), '@OUTPUT@', '@INPUT@'],
  )
  needs = [neural_dep, cuda_headers]
  loaders = static_library(
    'cuda',
    'runtime/libraries.cc',
    images,
    dependencies: needs,
    override_options: ['unity=off'],
  )
  cuda_dep = declare_dependency(link_with: [cuda_host_code, loaders], dependencies: needs)
else
  cuda_dep = declare_dependency(link_with: static_library('cuda', 'absent.cc', dependencies: neural_dep))
endif
