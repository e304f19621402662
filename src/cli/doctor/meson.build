doctor_command_sources = files(
  'command.c',
  'debug_information.c',
  'errand.c',
  'gpu.c',
  'holders.c',
  'remark.c',
  'self_test.c',
  'settings.c',
  'subject.c',
)

# The self-test looks for a line of this program, whatever the build type.
doctor_probe = executable('cuguard-probe',
  'probe/copy.c',
  c_args: '-g',
  include_directories: internal_includes,
  install: true,
  install_dir: private_libdir)
