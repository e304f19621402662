/* The frame of every record in the log, for the library and the command alike. */
#pragma once

#include "base/text.h"

enum {
    CG_LOG_FORMAT_VERSION = 1
};

/* Opens a record with the fields that all of them have. */
void cg_record_begin(struct cg_text *text, const char *type);
void cg_record_end(struct cg_text *text);
