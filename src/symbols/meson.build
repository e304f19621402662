protocol_source = files('protocol.c')
symbols_sources = protocol_source + files(
  'demangle.c',
  'frames.c',
  'globals.c',
  'helper.c',
  'modules.c',
  'slots.c',
  'spawn.c',
)
symbols_part = static_library('symbols', symbols_sources, kwargs: part_defaults)
