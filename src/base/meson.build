base_sources = os_sources + unwind_sources + files(
  'arena.c',
  'intern.c',
  'lock.c',
  'map.c',
  'option_value.c',
  'options.c',
  'text.c',
)
base_part = static_library('base', base_sources, kwargs: part_defaults)
