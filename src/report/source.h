#pragma once

#include "symbols/symbols.h"

/* The start of the frame's line of source, or "". It lasts until the next call. Only for a writer.
 */
const char *cg_source_line(const struct cg_frame *frame);
