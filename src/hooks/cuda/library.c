#include "hooks/cuda/library.h"

#include "os/loader.h"
#include "report/report.h"
#include "report/summary.h"
#include <dlfcn.h>
#include <stdatomic.h>

struct cg_own_calls cg_cuda;

static CUresult not_supported(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *cg_driver_entry(void *driver, const char *name) {
    void *entry = cg_definition_in(driver, name);
    return entry ? entry : cg_real_dlsym(driver, name);
}

static void *entry_of(void *driver, const char *name) {
    void *entry = cg_real_dlsym(driver, name);
    return entry ? entry : (void *)not_supported;
}

/* Threads may race here, and store the same values: a lock could deadlock with the loader's. */
void *cg_driver_open(bool load) {
    static void *_Atomic opened;
    if (opened)
        return opened;
    /* libc's own, since Nsight Compute's answers this name with a library of its own, or not at
     * all. */
    void *driver = CG_LIBC(dlopen)("libcuda.so.1", RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
    if (!driver)
        return NULL;
#define X(member, name, parameters) cg_cuda.member = (CUresult(*) parameters)entry_of(driver, name);
    CG_OWN_CALLS(X)
#undef X
    void (*on_foreign_runtime)(void (*)(void)) =
        (void (*)(void (*)(void)))cg_real_dlsym(driver, "cuguard_simulator_on_foreign_runtime");
    cg_run.is_simulated = on_foreign_runtime;
    if (on_foreign_runtime)
        on_foreign_runtime(cg_report_foreign_runtime);
    dlerror();
    opened = driver;
    return driver;
}
