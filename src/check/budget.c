#include "check/budget.h"

#include "base/arch.h"
#include "base/options.h"
#include <stdatomic.h>

/* A check of length t is paid off after t * SHARE. Up to SAVINGS ticks may be owed, so that a burst
 * of checks after a quiet spell is not cut short. */
enum {
    SHARE = 200
};
static const uint64_t SAVINGS = 1000000000;

static _Atomic uint64_t paid_off_at;

CG_THREAD_LOCAL unsigned cg_budget_refusals_left;

bool cg_budget_allows(void) {
    if (cg_budget_still_refuses())
        return false;
    uint64_t now = cg_ticks();
    if (cg_options.exact ||
        atomic_load_explicit(&paid_off_at, memory_order_relaxed) < now + SAVINGS)
        return true;
    /* The number varies, or a loop of the same length would always have the same call chosen. */
    cg_budget_refusals_left = (unsigned)cg_hash_bits(now, 5);
    return false;
}

void cg_budget_charge(uint64_t began) {
    uint64_t now = cg_ticks();
    /* A thread that was descheduled in a check must not silence the others for minutes. */
    uint64_t debt = cg_min((now - began) * SHARE, 2 * SAVINGS);
    atomic_store_explicit(&paid_off_at, cg_max(paid_off_at, now) + debt, memory_order_relaxed);
}
