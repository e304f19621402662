/* A log's path, in which %p is the process id, %h the host, %q{NAME} a variable and %% a percent
 * sign. On failure each function gives `error` a phrase with no full stop. Signal-safe. */
#pragma once

#include "base/text.h"

bool cg_pattern_expand(struct cg_text *path, const char *pattern, struct cg_text *error);
/* Judges the spelling of the option's value; a variable may be set only in the processes that come
 * to write. With `checks_file`, it also refuses a file that a log must not be added to. It
 * writes `error` anew. */
bool cg_pattern_check(const char *option, const char *pattern, bool checks_file,
                      struct cg_text *error);
