trap_sources = files(
  'means.c',
  'pages.c',
  'step.c',
  'watchpoints.c',
)
trap_part = static_library('trap', trap_sources, kwargs: part_defaults)
