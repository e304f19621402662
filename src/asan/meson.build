asan_part = static_library('asan', 'asan.c', 'restart.c', kwargs: part_defaults)
