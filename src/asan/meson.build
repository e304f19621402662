asan_part = static_library('asan', 'asan.c', 'blocks.c', 'fake_stack.c', 'restart.c',
  kwargs: part_defaults)
