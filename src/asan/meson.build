asan_part = static_library('asan', 'asan.c', 'blocks.c', 'restart.c', kwargs: part_defaults)
