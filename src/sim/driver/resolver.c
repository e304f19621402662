/* The entries that work before cuInit: look-ups of entries, errors and the version. */
#include "sim/driver/call.h"
#include "sim/driver/library.h"
#include "sim/errors.h"
#include "sim/simulator.h"

enum {
    FIRST_PER_THREAD_VERSION = 7000
};

#define ONE(name, version) {#name, version, (void *)name, (void *)name},
#define TWIN(name, version, suffix) {#name, version, (void *)name, (void *)name##suffix},

static const struct entry {
    const char *symbol;
    int version;
    void *legacy, *per_thread;
} entries[] = {CG_SIM_ENTRIES(ONE, TWIN)};

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    if (!name || !out || version > CUDA_VERSION ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    const struct entry *best = NULL;
    CUdriverProcAddressQueryResult miss = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    size_t length = strlen(name);
    for (const struct entry *entry = entries; entry < entries + sizeof entries / sizeof *entries;
         entry++) {
        if (strncmp(entry->symbol, name, length) != 0 ||
            cg_sim_base_name_length(entry->symbol) != length)
            continue;
        miss = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (entry->version <= version && (!best || entry->version > best->version))
            best = entry;
    }
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
                      version >= FIRST_PER_THREAD_VERSION;
    *out = !best ? NULL : per_thread ? best->per_thread : best->legacy;
    if (status)
        *status = best ? CU_GET_PROC_ADDRESS_SUCCESS : miss;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags) {
    CG_SIM_TRY(cuGetProcAddress_v2(name, out, version, flags, NULL));
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static void (*_Atomic on_foreign_runtime)(void);

void cuguard_simulator_on_foreign_runtime(void (*refuse)(void)) {
    on_foreign_runtime = refuse;
}

CUresult cuGetExportTable(const void **out, const CUuuid *id) {
    if (id && memcmp(id->bytes, CG_SIM_PRIVATE_ID, sizeof id->bytes) == 0)
        return CG_SIM_GIVE(out, &cg_sim_private_table);
    if (id && on_foreign_runtime)
        on_foreign_runtime();
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *out) {
    CG_SIM_TRY(cg_sim_refuse_after_exit());
    return CG_SIM_GIVE(out, CUDA_VERSION);
}

#define ROW(driver, runtime, text) {driver, #driver, text},

static CUresult describe_error(CUresult error, const char **out, bool as_name) {
    static const struct {
        CUresult error;
        const char *name, *text;
    } errors[] = {CG_SIM_ERRORS(ROW)};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].error == error)
            return CG_SIM_GIVE(out, as_name ? errors[i].name : errors[i].text);
    (void)CG_SIM_GIVE(out, NULL);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **out) {
    CG_SIM_TRY(cg_sim_refuse_after_exit());
    return describe_error(error, out, true);
}

CUresult cuGetErrorString(CUresult error, const char **out) {
    return describe_error(error, out, false);
}
