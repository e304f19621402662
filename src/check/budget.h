/* Rations the checks that cost microseconds, to a fixed small share of the run's time. */
#pragma once

#include "base/compiler.h"

/* Reading the clock costs as much as a cheap check, so a refusal stands for a few more questions.
 */
extern CG_HIDDEN CG_THREAD_LOCAL unsigned cg_budget_refusals_left;

/* True counts as one question, refused. */
static inline bool cg_budget_still_refuses(void) {
    if (!cg_budget_refusals_left)
        return false;
    cg_budget_refusals_left--;
    return true;
}

/* Always true with exact=1. */
bool cg_budget_allows(void);
/* Charges the time since `began`, a value of cg_ticks. */
void cg_budget_charge(uint64_t began);
