canary_sources = files(
  'array_search.c',
  'array_shape.c',
  'bounds.c',
  'bounds_crossing.c',
  'bounds_formula.c',
  'bounds_frame.c',
  'bounds_memo.c',
  'bounds_stack.c',
  'bounds_thread_local.c',
  'exhaustion.c',
  'frames.c',
  'locals.c',
  'stack_top.c',
)
canary_part = static_library('canary', canary_sources, kwargs: part_defaults)
