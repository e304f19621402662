#include "model/sample.h"

#include "base/options.h"

_Atomic uint8_t cg_first_tries[CG_SAMPLED_SITES][CG_SAMPLED_KINDS];
CG_THREAD_LOCAL int32_t cg_calls_to_try[CG_SAMPLED_KINDS];

void cg_sample_take(enum cg_sampled check, cg_site site) {
#define X(name, first, every) every,
    static const unsigned gaps[] = {CG_SAMPLED_CHECKS(X)};
#undef X
    static _Atomic unsigned draws[CG_SAMPLED_KINDS];
    cg_sample_count(check, site);
    /* The gap varies, or a loop of the same length would always have the same call chosen. */
    if (cg_options.exact)
        cg_calls_to_try[check] = 0;
    else if (cg_calls_to_try[check] <= 0)
        cg_calls_to_try[check] =
            (int32_t)(gaps[check] / 2 + (cg_hash_bits(++draws[check], 16) * gaps[check] >> 16));
}
