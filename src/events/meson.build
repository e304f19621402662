events_sources = files('handles.c', 'host.c', 'libc.c', 'memory.c', 'messages.c',
  'process.c', 'tensors.c', 'work.c')

events_part = static_library('events', events_sources, kwargs: part_defaults)
