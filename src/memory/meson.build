# What cg_has_wide_vectors tests for.
wide_vector_arguments = host_machine.cpu_family() == 'x86_64' ? ['-mavx2'] : []

vector_parts = []
foreach name, arguments : {'plain': [], 'wide': wide_vector_arguments}
  vector_parts += static_library('vector_' + name, 'vector.c',
    kwargs: part_defaults + {
      'c_args': library_arguments + arguments + ['-DCG_LOOPS=cg_@0@_loops'.format(name)]})
endforeach
memory_part = static_library('memory', 'guard.c', link_whole: vector_parts,
  kwargs: part_defaults)
