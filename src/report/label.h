/* Which test is running. One label holds for all threads, and a fork inherits it. */
#pragma once

#include "report/finding.h"

/* Before main, where GoogleTest removes its flags. */
void cg_label_start(char *const *arguments);

/* NULL or "" goes back to the option's. */
void cg_label_set(const char *label);
/* Equal labels are one pointer; NULL for none. A leak has the label under which its site first
 * allocated. Only for a writer. */
const char *cg_label_of(const struct cg_finding *finding);

/* Whether this crash is what a death test of GoogleTest asked for. */
bool cg_is_death_test(const struct cg_finding *crash, bool is_forked);
