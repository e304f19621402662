#include "hooks/cuda/lookup.h"

#include "base/text.h"
#include "hooks/cuda/entries.h"
#include "os/loader.h"
#include "os/module.h"
#include <dlfcn.h>
#include <limits.h>
#include <string.h>

typedef CUresult resolver(const char *name, void **result, int version, cuuint64_t flags,
                          void *status);

CG_DECLARE_HOOK(resolve_v1, "cuGetProcAddress", (const char *, void **, int, cuuint64_t))
CG_DECLARE_HOOK(resolve_v2, "cuGetProcAddress_v2", (const char *, void **, int, cuuint64_t, void *))

static struct cg_entry resolver_v1 = {"cuGetProcAddress", 11030, false, (void *)resolve_v1, NULL};
static struct cg_entry resolver_v2 = {"cuGetProcAddress_v2", 12000, false, (void *)resolve_v2,
                                      NULL};
static struct cg_entry *const resolvers[] = {&resolver_v1, &resolver_v2, NULL};
static struct cg_entry *const *const tables[] = {resolvers, cg_entries};

static atomic_bool has_intercepted;

static struct cg_entry *exported_as(const char *name) {
    for (size_t i = 0; i < CG_COUNT(tables); i++)
        for (struct cg_entry *const *entry = tables[i]; *entry; entry++)
            if (strcmp((*entry)->name, name) == 0)
                return *entry;
    return NULL;
}

/* The newest ABI of a base name that is not above the version; a per-thread one if asked and there.
 */
static struct cg_entry *resolved_as(const char *name, int version, bool per_thread) {
    size_t length = strlen(name);
    struct cg_entry *best = NULL;
    for (size_t i = 0; i < CG_COUNT(tables); i++) {
        for (struct cg_entry *const *row = tables[i]; *row; row++) {
            struct cg_entry *entry = *row;
            if (strncmp(entry->name, name, length) != 0 ||
                (entry->name[length] && entry->name[length] != '_'))
                continue;
            if (entry->version > version || (entry->is_per_thread && !per_thread))
                continue;
            if (!best ||
                entry->version + entry->is_per_thread > best->version + best->is_per_thread)
                best = entry;
        }
    }
    return best;
}

/* A copy, memset, allocation or launch that came after the table was written. */
static bool is_new_kind_of_work(const char *name) {
    static const char *const families[] = {"cuMemcpy", "cuMemset", "cuMemAlloc", "cuMemHostAlloc",
                                           "cuLaunch"};
    static const char *const deprecated[] = {"cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync",
                                             "cuLaunchCooperativeKernelMultiDevice"};
    for (size_t i = 0; i < CG_COUNT(deprecated); i++)
        if (strcmp(name, deprecated[i]) == 0)
            return false;
    for (size_t i = 0; i < CG_COUNT(families); i++)
        if (cg_starts_with(name, families[i]))
            return !resolved_as(name, INT_MAX, true);
    return false;
}

static void *adopt(struct cg_entry *entry, void *real) {
    void *none = NULL;
    if (real != entry->hook)
        atomic_compare_exchange_strong(&entry->real, &none, real);
    has_intercepted = true;
    return entry->hook;
}

static CUresult ask(struct cg_entry *entry, const char *name, void **result, int version,
                    cuuint64_t flags, void *status) {
    void *driver = cg_driver_open(true);
    if (!entry->real && driver)
        adopt(entry, cg_driver_entry(driver, entry->name));
    if (!entry->real)
        return CUDA_ERROR_NO_DEVICE;
    if (entry == &resolver_v2)
        return ((resolver *)entry->real)(name, result, version, flags, status);
    return ((CUresult(*)(const char *, void **, int, cuuint64_t))entry->real)(name, result, version,
                                                                              flags);
}

static CUresult resolve(struct cg_entry *by, const char *name, void **result, int version,
                        cuuint64_t flags, void *status) {
    CUresult error = ask(by, name, result, version, flags, status);
    if (error || !name || !result || !*result)
        return error;
    struct cg_entry *entry =
        resolved_as(name, version, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (!entry) {
        if (is_new_kind_of_work(name))
            cg_count(CG_COUNT_UNKNOWN_ENTRIES);
        return error;
    }

    /* A later version may have an ABI that the table lacks: then the addresses differ. */
    void *known = NULL;
    ask(by, name, &known, entry->version,
        entry->is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                             : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
        NULL);
    if (known == *result)
        *result = adopt(entry, known);
    else
        cg_count(CG_COUNT_UNKNOWN_ENTRIES);
    return error;
}

static CUresult resolve_v1(const char *name, void **result, int version, cuuint64_t flags) {
    return resolve(&resolver_v1, name, result, version, flags, NULL);
}

static CUresult resolve_v2(const char *name, void **result, int version, cuuint64_t flags,
                           void *status) {
    return resolve(&resolver_v2, name, result, version, flags, status);
}

bool cg_lookup_is_hooked(const char *name) {
    return name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z' &&
           exported_as(name);
}

/* Nsight Compute answers the program's dlopen of the driver with a library of its own. */
static bool is_profilers(void *function) {
    struct cg_module module;
    return cg_module_of((uintptr_t)function, &module) &&
           cg_starts_with(cg_base_name(module.path), "libcuda-injection");
}

void *cg_lookup_substitute(const char *name, void *found) {
    struct cg_entry *entry = exported_as(name);
    void *driver = cg_driver_open(false);
    void *real = driver ? cg_real_dlsym(driver, name) : NULL;
    dlerror(); /* the program's own look-up succeeded */
    if (found == real || (real && is_profilers(found)))
        return adopt(entry, real);
    return found == entry->hook && !real ? NULL : found;
}

bool cg_lookup_driver_is_loaded(void) {
    return cg_is_loaded("libcuda.so");
}

bool cg_lookup_has_intercepted(void) {
    return has_intercepted;
}
