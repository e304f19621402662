memory_sources = files(
  'checksum.c',
  'cuda_block.c',
  'guard.c',
  'names.c',
  'range_index.c',
)

vector_parts = []
foreach name, arguments : {'plain': [], 'wide': wide_vector_arguments}
  vector_parts += static_library('vector_' + name, 'vector.c',
    kwargs: part_defaults + {
      'c_args': library_arguments + arguments + ['-DCG_LOOPS=cg_@0@_loops'.format(name)]})
endforeach
memory_part = static_library('memory', memory_sources, link_whole: vector_parts,
  kwargs: part_defaults)
