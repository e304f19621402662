/* The identity of a logged finding, and the line at which its entry is placed. */
#pragma once

#include "cli/report/merge.h"
#include "report/bug.h"

/* Their frames are scratch. */
struct cg_stack cg_logged_stack(const json_t *frames);
struct cg_bug cg_logged_bug(const json_t *record);

/* Gives each entry its id, and moves it out of the wrappers that several bugs are seen to share. */
void cg_bugs_settle(struct cg_merge *merge);
