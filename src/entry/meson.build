entry_sources = files(
  'api.c',
  'ending.c',
  'exec.c',
  'fatal.c',
  'fortify.c',
  'function_exit.c',
  'inheritance.c',
  'loader.c',
  'malloc.c',
  'malloc_tuning.c',
  'mappings.c',
  'monitor.c',
  'new.c',
  'process.c',
  'signal_mask.c',
  'signal_stack.c',
  'signals.c',
  'threads.c',
)

library_parts = [driver_part, events_part, check_part, canary_part, heap_part, asan_part, memory_part, report_part,
                 symbols_part, base_part]

# Named in full, since libcuguard.so is a linker script and not the usual link to it. It is never
# unloaded: exit handlers, signal handlers and live blocks all point into it.
cuguard_library = shared_library('cuguard', entry_sources,
  name_suffix: 'so.0',
  c_args: library_arguments,
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
  link_whole: library_parts,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  install: true)

link_object = custom_target('cuguard-link.o',
  input: static_library('link', 'link.c', kwargs: part_defaults).extract_all_objects(recursive: false),
  output: 'cuguard-link.o',
  command: [find_program('cp'), '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir'))

fs.copyfile('libcuguard.so.in', 'libcuguard.so', install: true, install_dir: get_option('libdir'))
