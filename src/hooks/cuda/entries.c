#include "hooks/cuda/entries.h"

#include "hooks/cuda/allocation.h"
#include "hooks/cuda/capture.h"
#include "hooks/cuda/context.h"
#include "hooks/cuda/copy.h"
#include "hooks/cuda/graph.h"
#include "hooks/cuda/handle.h"
#include "hooks/cuda/host_work.h"
#include "hooks/cuda/kernel.h"
#include "hooks/cuda/query.h"
#include "hooks/cuda/results.h"
#include "hooks/cuda/stream.h"

/* Per-thread twins came with CUDA 7.0. The names are pasted at once, before cuda.h's macros apply.
 */
#define TWIN_VERSION(version) ((version) < 7000 ? 7000 : (version))
#define CALL(name, ...) ROW(hook_##name, #name, false, __VA_ARGS__)
#define CALL_DS(name, version, ...)                                                                \
    ROW(hook_##name, #name, false, version, __VA_ARGS__)                                           \
    ROW(hook_##name##_ptds, #name "_ptds", true, TWIN_VERSION(version), __VA_ARGS__)
#define CALL_SZ(name, version, ...)                                                                \
    ROW(hook_##name, #name, false, version, __VA_ARGS__)                                           \
    ROW(hook_##name##_ptsz, #name "_ptsz", true, TWIN_VERSION(version), __VA_ARGS__)

#define ROW(function, name, is_per_thread, version, parameters, arguments, before, after)          \
    CG_DECLARE_HOOK(function, name, parameters)                                                    \
    static struct cg_entry entry_##function = {name, version, is_per_thread, (void *)function,     \
                                               NULL};                                              \
    static CUresult function parameters {                                                          \
        struct cg_hook hook[1];                                                                    \
        hook->call.caller = CG_CALLER();                                                           \
        if (!cg_hook_begin(hook, &entry_##function))                                               \
            return ((CUresult(*) parameters)hook->real)arguments;                                  \
        if (before) {                                                                              \
            hook->result = ((CUresult(*) parameters)hook->real)arguments;                          \
            after;                                                                                 \
        }                                                                                          \
        return cg_hook_end(hook);                                                                  \
    }
#include "hooks/cuda/calls.def"
#undef ROW

#define ROW(function, ...) &entry_##function,
struct cg_entry *const cg_entries[] = {
#include "hooks/cuda/calls.def" // NOLINT(readability-duplicate-include): the table is read twice
    NULL};
