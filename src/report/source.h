#pragma once

#include "base/text.h"

/* Appends one line of a source file, without its ending; false if it cannot be read. */
bool cg_source_line(struct cg_text *text, const char *path, unsigned line);
