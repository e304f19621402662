# For a project that has cuguard as a subproject. The empty header makes whatever links the library
# wait for the helper too, without which reports have no lines.
helper_is_built = custom_target('helper-is-built', output: 'cuguard-helper-is-built.h',
  command: [find_program('touch'), '@OUTPUT@'], depends: debuginfo_helper)
cuguard_dep = declare_dependency(
  include_directories: include_directories('../src/include'),
  sources: [link_object, helper_is_built],
  link_with: cuguard_library)
meson.override_dependency('cuguard', cuguard_dep)
meson.override_find_program('cuguard', cuguard_command)

# The packages find everything from their own place, so that an installed tree can be moved.
prefix_from_libdir = []
foreach step : get_option('libdir').split('/')
  prefix_from_libdir += '..'
endforeach
package_facts = {
  'VERSION': meson.project_version(),
  'MAJOR': meson.project_version().split('.')[0],
  'PREFIX_FROM_LIBDIR': '/'.join(prefix_from_libdir),
  'BINDIR': get_option('bindir'),
  'INCLUDEDIR': get_option('includedir'),
}
foreach name, folder : {'cuguard.pc': 'pkgconfig',
                        'cuguard-config.cmake': 'cmake/cuguard',
                        'cuguard-config-version.cmake': 'cmake/cuguard'}
  configure_file(input: name + '.in', output: name, configuration: package_facts,
    install_dir: get_option('libdir') / folder)
endforeach

if meson.can_run_host_binaries()
  write_man_page = executable('write-man-page', 'write_man_page.c',
    include_directories: internal_includes, link_with: base_part)
  custom_target('cuguard.1', input: 'cuguard.1.in', output: 'cuguard.1',
    command: write_man_page, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endif
