# Each folder lists its sources; the order follows the dependencies, lowest first.
library_arguments = cc.get_supported_arguments(
  '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fasynchronous-unwind-tables')
part_defaults = {
  'c_args': library_arguments,
  'include_directories': internal_includes,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

subdir('base')
subdir('symbols')
subdir('report')
subdir('memory')
subdir('asan')
subdir('heap')
subdir('check')
subdir('driver')
subdir('entry')
subdir('include')
subdir('cli')
subdir('sim')
