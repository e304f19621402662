/* Who holds the live memory, by allocation site, and who keeps taking more. */
#pragma once

#include "base/lock.h"
#include "report/census_record.h"
#include "report/finding.h"

enum cg_site_owner {
    CG_OWNER_NOT_ASKED,
    CG_OWNER_PROGRAM, /* or a library of the program's */
    CG_OWNER_LIBC,
    CG_OWNER_DRIVER
};

/* What the leak check has learnt about a site. */
struct cg_site_losses {
    uint64_t lost_blocks, lost_bytes; /* by the latest scan */
    uint64_t blocks_at_scan;          /* that were live at the latest finished one */
    uint64_t lost_at_rise, blocks_at_look;
    unsigned growing_looks, rises, graph_epoch;
    bool is_reported;
};

struct cg_site_account {
    struct cg_holding held;
    struct cg_block sample;
    enum cg_site_owner owner;
    uint64_t first_bytes, peak_bytes, peak_ns;
    unsigned peaks;
    struct cg_site_losses losses;
};

/* Held for the functions that end in _locked, and while using an account. */
extern CG_HIDDEN struct cg_lock cg_census_lock;

typedef void cg_block_visitor(const struct cg_block *block, void *argument);

/* Visits the live heap and CUDA blocks. At exit, also those that the last context took with it.
 * False if some could not be listed. */
bool cg_census_each_block(bool is_at_exit, cg_block_visitor *visit, void *argument);

/* Brings every account up to date. Returns the number of blocks. */
size_t cg_census_count_locked(bool is_at_exit);
/* NULL if memory ran out. */
struct cg_site_account *cg_census_account_locked(cg_site site);
/* The next account that holds blocks; the first for NULL. */
struct cg_site_account *cg_census_next_locked(const struct cg_site_account *previous);

/* Adds the sites that hold the space's memory, and those that grow, to a failed allocation. */
void cg_census_explain(struct cg_finding *failure, enum cg_space space);

/* At the first CUDA call of a process. */
void cg_census_start(void);
/* Writes a record to the log if one is due. For one thread, a few times a second. */
void cg_census_tick(void);

/* The calling thread's own processor time, which a busy machine does not inflate. */
uint64_t cg_census_work_ns(void);
