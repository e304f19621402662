/* A merged report in words, for all formats: scratch strings, none of which ends its line. What the
 * library says too is worded in report/wording/phrases.h. */
#pragma once

#include "cli/report/merge.h"
#include "cli/report/scratch.h"

/* One of the stacks of a finding or a note. */
struct cg_place {
    const char *heading;
    const json_t *stack;
    const char *source; /* the line of its first frame, or "" */
    bool is_related;
};

/* All of a record's, up to one with no heading. */
const struct cg_place *cg_places_of(const json_t *record);

const char *cg_say_size(uint64_t bytes);
/* "solver.c:12 in step" */
const char *cg_say_frame(const json_t *frame);
/* A recent call, without its place. */
const char *cg_say_call(const json_t *call);
/* "rank 2 (pid 7 on node1)" */
const char *cg_say_process(const struct cg_process *process);
/* Why an unfinished or missed process leaves the result open. */
const char *cg_say_gap(const struct cg_process *process);

/* "HOST bug: transfer-overrun", a gap's process, or what was not checked. */
const char *cg_say_title(const struct cg_entry *entry);
/* The frame that tells a bug or note from others of its kind. */
const char *cg_say_cause(const struct cg_entry *entry);
/* "Hit by ranks 0-3, 9 times in all; first by ..." */
const char *cg_say_hits(const struct cg_entry *entry);
/* All of it: whole lines, but for a blind spot's one sentence. */
const char *cg_say_entry(const struct cg_entry *entry);
const char *cg_say_verdict(const struct cg_merge *merge);
