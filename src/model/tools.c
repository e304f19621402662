#include "model/tools.h"

#include "os/module.h"
#include "os/os.h"
#include "report/summary.h"
#include <stdatomic.h>
#include <string.h>

void cg_tools_detect(void) {
    cg_run.has_compute_sanitizer = cg_environment("NV_SANITIZER_INJECTION_PORT_BASE");
}

static bool is_switched_off(const struct cg_known_pool *pool) {
    const char *value = pool->variable ? cg_environment(pool->variable) : NULL;
    return value && strcmp(value, pool->value) == 0;
}

void cg_tools_notice_pool(cg_site allocation) {
    static _Atomic cg_site seen[256];
    if (atomic_exchange(&seen[allocation % CG_COUNT(seen)], allocation) == allocation)
        return;
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(allocation, &frames);
    struct cg_module module = {0};
    for (size_t i = 0; i < count; i++) {
        if ((frames[i] >= module.start && frames[i] < module.end) ||
            !cg_module_of(frames[i] - 1, &module))
            continue;
        for (size_t pool = 0; pool < CG_KNOWN_POOLS; pool++) {
            if (!strstr(module.path, cg_known_pools[pool].module))
                continue;
            if (!is_switched_off(&cg_known_pools[pool]))
                cg_run.has_pool[pool] = true;
            return;
        }
    }
}
