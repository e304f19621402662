asan_part = static_library('asan', 'asan.c', 'blocks.c', 'callbacks.c', 'fake_stack.c', 'leaks.c',
  'restart.c', kwargs: part_defaults)
