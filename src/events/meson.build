events_sources = files('host.c', 'memory.c', 'process.c', 'work.c')

events_part = static_library('events', events_sources, kwargs: part_defaults)
