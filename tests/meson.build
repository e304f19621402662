check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('unit')
  subdir('fuzz')
endif

end_to_end = files(meson.is_cross_build() ? 'aarch64/end_to_end.py' : 'e2e/tap.py')

# The system's Python is asked by path too, since the one on PATH may not see its packages.
foreach name : get_option('tests').disabled() ? [] : ['python3', '/usr/bin/python3']
  python = find_program(name, required: false)
  if python.found() and run_command(python, '-c', 'import pytest', check: false).returncode() == 0
    test('end_to_end', python, args: end_to_end, protocol: 'tap', suite: 'e2e',
      env: {'CUGUARD_TEST_BUILD': meson.project_build_root(),
            'PYTHONPATH': meson.current_source_dir() / 'e2e'},
      timeout: 3000, priority: 1)
    subdir_done()
  endif
endforeach
assert(not get_option('tests').enabled(), 'The end-to-end tests need pytest.')
