#include "report/label.h"

#include "base/arena.h"
#include "base/intern.h"
#include "base/options.h"
#include "base/text.h"
#include "report/stack.h"
#include <stdatomic.h>
#include <string.h>

/* Sites are numbered in order of first use, so those of one label's time are a range. */
struct period {
    struct period *earlier;
    cg_site first_site;
    const char *_Atomic label;
};

static struct period *_Atomic latest;
static bool has_death_test_flag;

void cg_label_start(char *const *arguments) {
    for (; arguments && *arguments; arguments++)
        has_death_test_flag |= cg_starts_with(*arguments, "--gtest_internal_run_death_test=");
}

void cg_label_set(const char *label) {
    label = label && *label ? cg_intern(label) : NULL;
    struct period *period = latest;
    if (period && period->first_site == cg_site_limit()) {
        period->label = label;
        return;
    }
    period = cg_arena_alloc(sizeof *period);
    if (!period)
        return;
    *period = (struct period){latest, cg_site_limit(), label};
    while (!atomic_compare_exchange_weak(&latest, &period->earlier, period))
        continue;
}

const char *cg_label_of(const struct cg_finding *finding) {
    const struct period *period = latest;
    while (period && finding->leak.blocks && finding->at < period->first_site)
        period = period->earlier;
    const char *label = period ? period->label : NULL;
    return label || !*cg_options.label ? label : cg_intern(cg_options.label);
}

/* The threadsafe style runs the program anew with a flag; the fast style forks inside the test. */
bool cg_is_death_test(const struct cg_finding *crash, bool is_forked) {
    const struct cg_frame *frames[CG_RAW_FRAMES];
    size_t count = is_forked ? cg_stack_all_frames(frames, crash->at) : 0;
    for (size_t i = 0; i < count; i++)
        if (frames[i]->name && strstr(frames[i]->name, "TestBody"))
            return true;
    return has_death_test_flag;
}
