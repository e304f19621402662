memory_part = static_library('memory', 'guard.c', kwargs: part_defaults)
