# The way from the command to the library is relative, so that an installed tree can be moved.
bindir_steps = (get_option('prefix') / get_option('bindir')).split('/')
libdir_steps = (get_option('prefix') / get_option('libdir')).split('/')
shared_steps = 0
foreach step : bindir_steps
  if step != libdir_steps.get(shared_steps, '/')
    break
  endif
  shared_steps += 1
endforeach
libdir_from_bindir = ''
foreach index : range(shared_steps, bindir_steps.length())
  libdir_from_bindir += '../'
endforeach
foreach index : range(shared_steps, libdir_steps.length())
  libdir_from_bindir += libdir_steps[index] + '/'
endforeach
configure_file(output: 'layout.h',
  configuration: {'CG_LIBDIR_FROM_BINDIR': '"@0@"'.format(libdir_from_bindir)})

os_sources = files(
  'arch_' + host_machine.cpu_family() + '.c',
  'attempt.c',
  'exports.c',
  'install.c',
  'libc_words.c',
  'loader.c',
  'mapping.c',
  'module.c',
  'module_search.c',
  'os.c',
  'page_map.c',
  'search_path.c',
  'spare_descriptors.c',
  'tasks.c',
  'thread.c',
)
