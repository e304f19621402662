# Each entry: the name in test_NAME.c, and the parts of the library that it links.
unit_tests = [
  ['bounds', [canary_part, symbols_part, base_part]],
  ['branches', [check_part, model_part, report_part, base_part]],
  ['calls', library_parts],
  ['extent', [model_part, base_part]],
  ['guard', [memory_part, base_part]],
  ['handles', [check_part, model_part, report_part, symbols_part, base_part]],
  ['heap', [heap_part, trap_part, memory_part, base_part]],
  ['heap_load', [heap_part, trap_part, memory_part, base_part]],
  ['heap_entry', [static_library('heap_entry', '../../src/hooks/libc/malloc.c', '../../src/hooks/libc/new.c',
                                 kwargs: part_defaults), heap_part, trap_part, memory_part, base_part]],
  ['instruction', [symbols_part, base_part]],
  ['mangling', [model_part, base_part]],
  ['module_search', [base_part]],
  ['options', [base_part]],
  ['order', [model_part, base_part]],
  ['protocol', [symbols_part, base_part]],
  ['range_index', [model_part, base_part]],
  ['report', [report_part, symbols_part, base_part]],
  ['site', [base_part]],
  ['suppression_file', [report_part, base_part]],
  ['symbols', [symbols_part, base_part]],
  ['tensor', [model_part, base_part]],
  ['threads', [heap_part, trap_part, memory_part, base_part]],
  ['unwind', [base_part]],
]

unit_runner = static_library('runner', 'emulator.c', 'runner.c', dependencies: check)
foreach entry : unit_tests
  program = executable('test_' + entry[0], 'test_' + entry[0] + '.c',
    include_directories: internal_includes,
    link_with: [unit_runner] + entry[1],
    dependencies: [check, cuda_headers, dependency('threads'), dependency('jansson')])
  test(entry[0], program, protocol: 'tap', suite: 'unit', timeout: 300,
    depends: [debuginfo_helper, simulator_driver],
    env: {'LD_LIBRARY_PATH': fs.parent(simulator_driver.full_path())})
endforeach
