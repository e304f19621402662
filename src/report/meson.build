report_sources = files(
  'as_json.c',
  'as_text.c',
  'finding.c',
  'history.c',
  'json.c',
  'output.c',
  'repeats.c',
  'report.c',
  'source.c',
  'stack.c',
  'summary.c',
  'wording.c',
)
report_part = static_library('report', report_sources, kwargs: part_defaults)
