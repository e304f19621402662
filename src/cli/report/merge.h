/* What the logs say together: their processes, and one entry for each bug or note. */
#pragma once

#include "cli/report/fields.h"

enum {
    CG_NO_RANK = -1,
    CG_ALL_SITES = -1
};

/* What one site held at one census. Each census begins with a sample for CG_ALL_SITES. */
struct cg_sample {
    int64_t time_ms;
    double bytes;
    int64_t site; /* an index in the merge's `sites` */
};

struct cg_process {
    char *host, *program;
    int64_t pid, rank, first_ms, last_ms;
    bool has_finished, has_crashed, was_missed, has_finding;
    int64_t findings_read;
    json_t *last_census; /* kept until it finishes */
    struct cg_sample *samples;
    size_t sample_count;
    json_t *entries_by_call; /* for its `repeats` records */
};

struct cg_hit {
    const struct cg_process *process;
    double times;
};

struct cg_entry {
    json_t *record; /* the earliest */
    const struct cg_process *first;
    struct cg_hit *hits; /* one a process, by rank */
    size_t hit_count, serial;
};

struct cg_entries {
    struct cg_entry *items; /* the earliest first */
    size_t count;
    json_t *index;
};

struct cg_merge {
    struct cg_entries bugs, suspicions, notes;
    struct cg_process **processes; /* by rank */
    size_t process_count, unfinished, missed, lost_records, records, empty_logs;
    double calls_checked, suppressed, findings_unread;
    bool is_simulated;
    json_t *blind_spots; /* see blind_spots.h */
    json_t *sites;       /* census entries, one for each site */
    json_t *site_index, *running;
};

void cg_merge_init(struct cg_merge *merge);
void cg_merge_begin_log(struct cg_merge *merge);
void cg_merge_add(struct cg_merge *merge, json_t *record);
/* Sorts and counts. No record may follow. */
void cg_merge_finish(struct cg_merge *merge);
void cg_merge_free(struct cg_merge *merge);

bool cg_merge_has_findings(const struct cg_merge *merge);
/* False if a finding could have gone unseen. */
bool cg_merge_is_complete(const struct cg_merge *merge);
