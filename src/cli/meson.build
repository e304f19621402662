libelf = dependency('libelf')
libdw = dependency('libdw')
capstone = dependency('capstone', version: '>=4.0.2', include_type: 'system')
libiberty = cc.find_library('iberty')

cli_shared_sources = files('debug_search.c', 'elf_file.c', 'support.c')

subdir('doctor')
subdir('report')

cuguard_command = executable('cuguard',
  cli_shared_sources,
  doctor_command_sources,
  report_command_sources,
  '../report/bug.c',
  '../report/finding.c',
  '../report/identity.c',
  '../report/output/json.c',
  '../report/launcher.c',
  '../report/output/path_pattern.c',
  '../report/pinpoint.c',
  '../report/stack.c',
  '../report/suppress/match.c',
  '../report/suppress/suppression_file.c',
  '../report/wording/array.c',
  '../report/wording/phrases.c',
  '../report/output/shared_file.c',
  'channel.c',
  'environment.c',
  'flags.c',
  'input.c',
  'main.c',
  'pinpoint.c',
  'program.c',
  'run.c',
  'supervise.c',
  'verdict.c',
  'witness.c',
  include_directories: internal_includes,
  link_with: [trap_part, base_part],
  dependencies: [libdw, libelf, report_command_dependencies],
  install: true)

debuginfo_helper = executable('cuguard-debuginfo',
  cli_shared_sources,
  protocol_source,
  'debuginfo/arrays.c',
  'debuginfo/compiler.c',
  'debuginfo/decoder.c',
  'debuginfo/formula.c',
  'debuginfo/frames.c',
  'debuginfo/globals.c',
  'debuginfo/instructions.c',
  'debuginfo/main.c',
  'debuginfo/names.c',
  'debuginfo/object.c',
  'debuginfo/scopes.c',
  'debuginfo/shape.c',
  'debuginfo/slots.c',
  'debuginfo/statics.c',
  'debuginfo/types.c',
  'debuginfo/units.c',
  include_directories: internal_includes,
  link_with: base_part,
  dependencies: [capstone, libdw, libelf, libiberty],
  install: true,
  install_dir: private_libdir)
