/* What lets the command take compute-sanitizer's place, under CTest above all. */
#pragma once

#include "base/options.h"

struct cg_setting {
    const char *key; /* NULL if the flag needs no option */
    const char *value;
};

bool cg_sanitizer_has_flag(const char *flag);
/* The option that stands for such a flag. A bad value ends the process with a usage error. */
struct cg_setting cg_sanitizer_translate(const char *flag, const char *value);

/* Known by name, since CTest passes nothing else once a project gives options of its own. */
bool cg_sanitizer_is_ctest_log(const char *path);
/* CTest reads the whole file, and leaves that of its last run in place. */
void cg_sanitizer_empty_log(const char *path);

/* Writes the closing line, to the text log if all processes share one. */
void cg_sanitizer_write_summary(const struct cg_options *options, unsigned long findings);
