base_sources = files(
  'arena.c',
  'lock.c',
  'os.c',
  'text.c',
  'thread.c',
)
base_part = static_library('base', base_sources, kwargs: part_defaults)
