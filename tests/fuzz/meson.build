# Each target: its other sources, and the functions that it stands in for.
fuzz_targets = {
  'location': [files('../../src/cli/debuginfo/formula.c'), ['cg_is_readable']],
  'log': [[report_command_sources, files('../../src/cli/support.c')], ['cg_inform']],
  'options': [[], []],
  'protocol': [[], []],
  'suppressions': [[], []],
}

if get_option('fuzzers')
  assert(cc.get_id() == 'clang', 'The fuzzers need clang: set CC=clang.')
  fuzz_flags = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
  instrumented_parts = static_library('instrumented',
    canary_sources, report_sources, symbols_sources, base_sources,
    c_args: fuzz_flags, include_directories: internal_includes)
endif

foreach name, parts : fuzz_targets
  sources = ['fuzz_' + name + '.c', 'target.c', parts[0]]
  wraps = []
  foreach function : ['cg_arena_alloc', 'cg_arena_copy_text'] + parts[1]
    wraps += '-Wl,--wrap=' + function
  endforeach
  libraries = [libdw, report_command_dependencies]

  program = executable('mutate_' + name, sources, 'mutate.c',
    c_args: '-DSEED_PATH="@0@"'.format(meson.current_source_dir() / 'seeds' / name),
    include_directories: [internal_includes, include_directories('../unit')],
    link_with: [unit_runner, canary_part, report_part, symbols_part, base_part],
    link_args: wraps,
    dependencies: [check, libraries])
  test('mutate_' + name, program, protocol: 'tap', suite: ['unit', 'fuzz'], timeout: 300)

  if get_option('fuzzers')
    executable('fuzz_' + name, sources,
      c_args: fuzz_flags,
      include_directories: internal_includes,
      link_with: instrumented_parts,
      link_args: fuzz_flags + wraps,
      dependencies: libraries)
  endif
endforeach
