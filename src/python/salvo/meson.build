# The package is put together in the build folder too, so that the tests need not install it.
if not get_option('b_staticpic')
  error('The Python package needs -Db_staticpic=true')
endif
python = import('python').find_installation(get_option('python_program'), pure: false)
nanobind_root = fs.parent(run_command(python, '-m', 'nanobind', '--include_dir', check: true).stdout().strip())
nanobind_headers = declare_dependency(
  compile_args: ['-isystem', nanobind_root / 'include', '-isystem', nanobind_root / 'ext/robin_map/include'],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind = static_library(
  'nanobind',
  nanobind_root / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-w'],
  gnu_symbol_visibility: 'hidden',
  dependencies: nanobind_headers,
  override_options: cold_options + ['unity=off'],
)

package = [
  python.extension_module(
    '_core',
    files('../interpreter.cc', '../loaded_network.cc', '../module.cc', '../positions.cc'),
    link_with: nanobind,
    # Hides the engine's symbols, which also makes its calls to itself direct.
    link_args: compiler.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
    dependencies: [nanobind_headers, backends_dep, search_dep, training_dep, cuda_dep],
    override_options: cold_options,
    install: true,
    install_tag: 'python-runtime',
    subdir: 'salvo',
  ),
]
foreach name : [
  '__init__.py',
  '_core.pyi',
  '_network.py',
  '_notices.py',
  '_positions.py',
  '_training_data.py',
  '_weights.py',
  'backends.py',
  'py.typed',
]
  python.install_sources(name, subdir: 'salvo')
  package += fs.copyfile(name)
endforeach
alias_target('python-package', package)
