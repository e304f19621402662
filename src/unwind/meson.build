unwind_sources = files(
  'cfi.c',
  'eh_frame.c',
  'python.c',
  'site.c',
  'site_depot.c',
  'step_cache.c',
  'unwind.c',
)
