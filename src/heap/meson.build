heap_sources = files(
  'alloc.c',
  'cache.c',
  'chunk.c',
  'classes.c',
  'evidence.c',
  'heap.c',
  'large.c',
  'large_span.c',
  'pool.c',
  'quarantine.c',
  'region.c',
  'sites.c',
  'slots.c',
  'span.c',
  'tally.c',
)
heap_part = static_library('heap', heap_sources, kwargs: part_defaults)
