protocol_source = files('protocol.c')
symbols_sources = protocol_source + files(
  'answer_cache.c',
  'helper.c',
  'modules.c',
  'questions.c',
  'spawn.c',
)
symbols_part = static_library('symbols', symbols_sources, kwargs: part_defaults)
