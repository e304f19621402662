memory_sources = files(
  'checksum.c',
  'cuda_block.c',
  'guard.c',
  'names.c',
  'range_index.c',
)
memory_part = static_library('memory', memory_sources, kwargs: part_defaults)
