driver_sources = files(
  'allocation.c',
  'context.c',
  'copy.c',
  'entries.c',
  'graph.c',
  'hook.c',
  'host_work.c',
  'kernel.c',
  'library.c',
  'lookup.c',
  'query.c',
  'recorded.c',
  'services.c',
  'shape.c',
  'side_stream.c',
  'stream.c',
)
driver_part = static_library('driver', driver_sources, dependencies: cuda_headers, kwargs: part_defaults)
