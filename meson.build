project('cuguard', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'])

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments('-D_GNU_SOURCE', '-DCG_VERSION="@0@"'.format(meson.project_version()),
  '-DCG_CHECK_LOCKS=@0@'.format(get_option('check_locks').to_int()),
  '-Wshadow', '-Wstrict-prototypes', '-Wvla', language: 'c')

# Before glibc 2.34 these are apart from libc. The hooks find their functions without the linker.
add_project_link_arguments('-Wl,--push-state,--no-as-needed,-ldl,-lpthread,--pop-state',
  language: 'c')

# A parent's sanitizers and link-time optimisation are for its own code. The library replaces
# malloc and runs before a sanitizer has started.
if meson.is_subproject()
  add_project_arguments('-fno-sanitize=all', '-fno-lto', language: 'c')
  add_project_link_arguments('-fno-sanitize=all', language: 'c')
endif

# Only CUDA's headers are needed: the library finds the driver when the program loads it.
cuda_root = get_option('toolkit')
if cuda_root == ''
  cuda_root = run_command('src/hooks/cuda/find_toolkit.sh', check: true).stdout().strip()
endif
cuda_include = ''
foreach folder : [cuda_root / 'include',
                  cuda_root / 'targets' / host_machine.cpu_family() + '-linux' / 'include',
                  cuda_root / 'targets/sbsa-linux/include',
                  '/usr/local/cuda/include']
  if cuda_include == '' and fs.is_file(folder / 'cuda.h')
    cuda_include = folder
  endif
endforeach
if cuda_include == ''
  error('cuda.h is not under @0@. Install the CUDA toolkit, or pass -Dtoolkit=DIR.'.format(cuda_root))
endif
cuda_headers = declare_dependency(
  compile_args: cuda_include == '/usr/include' ? [] : ['-isystem', cuda_include])

internal_includes = include_directories('.', 'src', 'src/include')
private_libdir = get_option('libdir') / 'cuguard'

library_arguments = cc.get_supported_arguments(
  '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fasynchronous-unwind-tables')
part_defaults = {
  'c_args': library_arguments,
  'include_directories': internal_includes,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

subdir('canary')
subdir('src')
subdir('packaging')
if not meson.is_subproject() or get_option('tests').enabled()
  subdir('tests')
endif
