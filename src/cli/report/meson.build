report_command_dependencies = [dependency('jansson', version: '>=2.11')]

report_command_sources = files(
  'as_html.c',
  'as_junit.c',
  'as_sarif.c',
  'as_text.c',
  'bugs.c',
  'command.c',
  'draw_buffer.c',
  'draw_memory.c',
  'fields.c',
  'gate.c',
  'markup.c',
  'merge.c',
  'paths.c',
  'prose.c',
  'reader.c',
  'scratch.c',
)
