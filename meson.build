project(
  'salvo',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'cpp_std=c++20',
    'warning_level=2',
    'b_staticpic=false',
    'b_pie=true',
    # One translation unit a folder builds several times faster, and inlines across its files.
    'unity=on',
    'unity_size=100',
  ],
)

add_project_arguments(
  '-DSALVO_VERSION="@0@"'.format(meson.project_version()),
  '-fno-math-errno',
  # Lets the formulas of libs/graph ask for their loops to be vectorised. It links nothing.
  '-fopenmp-simd',
  language: 'cpp',
)
# Invariants, ours and the libraries', are checked only in builds that have the tests.
if get_option('tests') or get_option('fuzzer')
  add_project_arguments('-DSALVO_ASSERTIONS', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
else
  add_project_arguments('-DNDEBUG', language: 'cpp')
endif
compiler = meson.get_compiler('cpp')
if compiler.get_id() == 'gcc' and compiler.version().version_compare('<13')
  # It sees overlapping copies in the ordinary joining of strings.
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif
if host_machine.cpu_family() == 'x86_64'
  add_project_arguments('-mpopcnt', language: 'cpp')
endif

if get_option('python')
  # Keeps position-independent code as fast as the rest, as it may then inline every function.
  add_project_arguments('-fno-semantic-interposition', language: 'cpp')
endif

is_windows = host_machine.system() == 'windows'
if is_windows
  # GCC cannot align Windows' stack for vectors of 32 bytes or more, yet spills them as if it could.
  add_project_arguments('-Wa,-muse-unaligned-vector-move', language: 'cpp')
endif

abseil = []
foreach module : ['flat_hash_set', 'statusor', 'str_format', 'strings', 'time']
  abseil += dependency('absl_' + module, include_type: 'system')
endforeach
json = dependency('nlohmann_json', include_type: 'system')

# Each folder is a library, and lists the ones that it may use.
layers = {
  'base': {'folder': 'libs', 'uses': [], 'needs': abseil + dependency('threads')},
  'chess': {'folder': 'libs', 'uses': ['base'], 'needs': []},
  'graph': {'folder': 'libs', 'uses': ['base'], 'needs': []},
  'lczero': {'folder': 'libs', 'uses': ['base'], 'needs': [dependency('zlib')]},
  'games': {'folder': 'libs', 'uses': ['chess', 'lczero'], 'needs': []},
  'onnx': {'folder': 'libs', 'uses': ['graph'], 'needs': []},
  'options': {'folder': 'libs', 'uses': ['base'], 'needs': []},
  'system': {'folder': 'src', 'uses': ['base'], 'needs': []},
  'neural': {'folder': 'src', 'uses': ['chess', 'lczero', 'onnx', 'system'], 'needs': []},
  'backends': {'folder': 'src', 'uses': ['neural'], 'needs': []},
  'runs': {'folder': 'src', 'uses': ['neural', 'options'], 'needs': [json]},
  'search': {'folder': 'src', 'uses': ['runs'], 'needs': []},
  'html': {'folder': 'src', 'uses': [], 'needs': abseil},
  'uci': {'folder': 'src', 'uses': ['search'], 'needs': []},
  'training': {'folder': 'src', 'uses': ['neural', 'html'], 'needs': [json]},
  'selfplay': {'folder': 'src', 'uses': ['search'], 'needs': []},
  'analysis': {'folder': 'src', 'uses': ['search', 'games', 'html'], 'needs': [json]},
  'loop': {'folder': 'src', 'uses': ['selfplay', 'training'], 'needs': []},
  'data': {'folder': 'src', 'uses': ['selfplay', 'training', 'games'], 'needs': []},
  'diagnostics': {'folder': 'src', 'uses': ['backends', 'training'], 'needs': []},
  'cli': {'folder': 'src', 'uses': ['data', 'uci', 'loop', 'analysis', 'diagnostics'], 'needs': []},
}
# No time is spent in these, but much in compiling them.
cold_layers = ['options', 'html', 'uci', 'analysis', 'loop', 'runs', 'diagnostics', 'cli']
cold_options = ['optimization=' + (get_option('optimization') in ['2', '3'] ? '1' : '0')]

# Makes a source file that defines a text as the constant `name`.
embedded_text = files('src/html/embedded_text.cc.in')
fs = import('fs')

foreach name, layer : layers
  needs = layer['needs']
  subdir(layer['folder'] / name)
  foreach used : layer['uses']
    needs += get_variable(used + '_dep')
  endforeach
  includes = include_directories(layer['folder'])
  library = static_library(
    name,
    sources,
    include_directories: includes,
    dependencies: needs,
    override_options: name in cold_layers ? cold_options : [],
  )
  set_variable(
    name + '_dep',
    declare_dependency(link_with: library, include_directories: includes, dependencies: needs),
  )
  set_variable(name + '_library', library)
  set_variable(name + '_needs', needs)
endforeach
# `backends` calls into this, and only a program decides which form of it to link.
subdir('src/backends/cuda')

main = static_library('main', 'src/cli/main.cc', dependencies: cli_dep)
salvo = executable('salvo', manifest, link_whole: main, dependencies: [cli_dep, cuda_dep], install: true)

# The program opens this only when it finds itself one of several ranks.
mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
mpi_module = []
if mpi.found()
  mpi_module = shared_module(
    'salvo-mpi',
    'src/system/mpi_cluster.cc',
    name_prefix: '',
    cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
    include_directories: ['libs', 'src'],
    dependencies: [mpi, abseil],
    install: true,
    install_dir: 'lib/salvo',
  )
endif

if get_option('python')
  subdir('src/python/salvo')
endif

install_man('docs/salvo.1')
manual = get_option('datadir') / 'doc/salvo'
install_data('LICENSE', 'README.md', install_dir: manual)
install_subdir('docs', install_dir: manual)

relocatable = executable(
  'salvo-relocatable',
  link_whole: main,
  dependencies: [cli_dep, cuda_dep],
  # Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
  link_args: ['-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib'],
  build_by_default: false,
)
run_target(
  'portable',
  command: ['scripts/make-portable', relocatable, meson.project_build_root() / 'salvo-portable', mpi_module],
)

if get_option('tests')
  subdir('tests')
endif

if get_option('fuzzer')
  executable(
    'fuzzer',
    files('tests/fuzz/fuzzer.cc', 'tests/fuzz/targets.cc'),
    # These alone, as instrumenting the kernels would take minutes.
    files('src/backends/backend_options.cc', 'src/backends/host/serial_backend.cc'),
    include_directories: 'tests',
    link_args: '-fsanitize=fuzzer,address,undefined',
    dependencies: [uci_dep, training_dep],
  )
endif
