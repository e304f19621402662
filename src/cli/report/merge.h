/* What the logs say together: their processes, and one entry for each thing to tell. */
#pragma once

#include "cli/report/fields.h"
#include "report/bug.h"
#include "report/identity.h"

/* What one site held at one census. Each census begins with a sample for all memory. */
struct cg_sample {
    int64_t time_ms;
    double bytes;
    const json_t *site; /* the same object in every census; NULL for all memory */
};

struct cg_process {
    const char *host, *program;
    int64_t pid, rank, first_ms, last_ms;
    bool has_finished, has_crashed, was_missed;
    uint64_t findings_read;
    json_t *summary, *last_census;
    struct cg_sample *samples;
    size_t sample_count;
    double peak_bytes;
};

struct cg_hit {
    const struct cg_process *process;
    uint64_t times;
};

enum cg_group {
    CG_BUGS,
    CG_SUSPICIONS,
    CG_NOTES,
    CG_GAPS,        /* processes that never finished, or were not checked */
    CG_BLIND_SPOTS, /* items of `not_checked` */
    CG_GROUPS
};

struct cg_entry {
    enum cg_group group;
    size_t number;  /* in its group, from 1 */
    json_t *record; /* the earliest; a gap has none */
    const struct cg_process *first;
    struct cg_hit *hits; /* one a process, by rank */
    size_t hit_count;
    json_t *labels;        /* as keys, in the order met; or NULL */
    uint64_t times, total; /* of all hits; and for a blind spot, out of how many */
    /* Of a bug, suspicion or note. The id is the family's, with "-2" and so on for lower lines. */
    char id[40];
    struct cg_digest family;
    int64_t position;      /* the sum of its lines */
    bool is_known, is_new; /* neither, without a baseline */
};

/* Starts as zeros. */
struct cg_merge {
    struct cg_entry *entries;      /* by group, and then the earliest first */
    struct cg_process **processes; /* by rank */
    size_t entry_count, counts[CG_GROUPS];
    size_t process_count, unfinished, lost_records, records, logs, empty_logs;
    uint64_t calls_checked, suppressed, findings_unread;
    bool is_simulated, has_baseline;
    size_t known, fixed;                 /* bugs */
    json_t *remarks;                     /* sentences: fixed bugs and unused suppressions */
    struct cg_suppression *suppressions; /* set before the first record */
    json_t *index; /* processes, entries, hits and sites, by key; and every record that is kept */
};

void cg_merge_add(struct cg_merge *merge, json_t *record);
/* Sorts and counts. No record may follow. */
void cg_merge_finish(struct cg_merge *merge);
void cg_merge_free(struct cg_merge *merge);

static inline const struct cg_entry *cg_merge_end(const struct cg_merge *merge) {
    return merge->entries ? merge->entries + merge->entry_count : NULL;
}

/* Known bugs do not count. */
bool cg_merge_has_findings(const struct cg_merge *merge);
/* False if a finding could have gone unseen. */
bool cg_merge_is_complete(const struct cg_merge *merge);
