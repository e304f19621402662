/* A log's path, in which %p is the process id, %h the host, %q{NAME} a variable and %% a percent
 * sign. On failure each function gives `error` a phrase with no full stop. Signal-safe. */
#pragma once

#include "base/text.h"

/* Judges the spelling alone: a variable may be set only in the processes that come to write. */
bool cg_pattern_check(const char *pattern, struct cg_text *error);
bool cg_pattern_expand(struct cg_text *path, const char *pattern, struct cg_text *error);
/* False if the pattern, as it expands now, names a file that a log must not be added to. */
bool cg_pattern_check_target(const char *pattern, bool is_json, struct cg_text *error);
