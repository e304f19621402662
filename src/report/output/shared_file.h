/* A file to which many processes append. */
#pragma once

#include "base/text.h"

/* Appends whole lines in one piece, on a fresh line. Returns NULL, or why it failed. Signal-safe;
 * leaves errno as it was. */
const char *cg_shared_file_append(const char *path, const struct cg_text *lines);
/* Whether the file holds anything but a log of that form, or the process's own output. */
bool cg_shared_file_is_foreign(const char *path, bool is_json);
