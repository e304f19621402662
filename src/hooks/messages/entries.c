/* Makes a hook and an entry of each form of each row. */
#include "hooks/messages/entry.h"

#define SENDS(at, count_at, ...) .sends = {.buffer = at, .count = count_at, .type = __VA_ARGS__}
#define RECEIVES(at, count_at, ...)                                                                \
    .receives = {.buffer = at, .count = count_at, .type = __VA_ARGS__}
#define FOR_EACH_RANK .shares = CG_SHARE_FOR_EACH_RANK
#define LISTED(at) .shares = CG_LISTED_SHARES, .displacements = (at)
#define OWN_OF_LIST .shares = CG_OWN_OF_LIST
#define AT_ROOT .ranks = CG_AT_ROOT
#define AT_OTHERS .ranks = CG_AT_OTHERS

#define BOTH_COUNTS(name, row, handler)                                                            \
    ENTRY(PMPI_##name, MPI, false, row, handler) ENTRY(PMPI_##name##_c, MPI, true, row, handler)
#define MPI(name, twin, ...)                                                                       \
    ROW(mpi_##name, .last = __VA_ARGS__)                                                           \
    BOTH_COUNTS(name, mpi_##name, cg_mpi_on_blocking)                                              \
    BOTH_COUNTS(twin, mpi_##name, cg_mpi_on_request)                                               \
    BOTH_COUNTS(name##_init, mpi_##name, cg_mpi_on_persistent)
#define NCCL(name, ...)                                                                            \
    ROW(nccl_##name, .last = __VA_ARGS__)                                                          \
    ENTRY(pnccl##name, NCCL, true, nccl_##name, cg_nccl_on_collective)
#define OTHER(library, name, handler, ...) OTHER_##library(name, handler, __VA_ARGS__)
#define OTHER_MPI(name, handler, ...)                                                              \
    ROW(row_##name, __VA_ARGS__) ENTRY(P##name, MPI, false, row_##name, handler)
#define OTHER_NCCL(name, handler, ...)                                                             \
    ROW(row_##name, __VA_ARGS__) ENTRY(p##name, NCCL, false, row_##name, handler)

#define ROW(row, ...) static const struct cg_message_row row = {__VA_ARGS__};
#define ENTRY(name, library, has_large_counts, row, handler)                                       \
    static cg_message_function hook_##name;                                                        \
    static struct cg_message_entry entry_##name = {#name,  CG_LIBRARY_##library, has_large_counts, \
                                                   &(row), hook_##name,          NULL};            \
    static int hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,        \
                           uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i, uintptr_t j,        \
                           uintptr_t k, uintptr_t l) {                                             \
        const struct cg_message_call call = {                                                      \
            &entry_##name, CG_CALLER(), {0, a, b, c, d, e, f, g, h, i, j, k, l}};                  \
        return handler(&call);                                                                     \
    }
#include "hooks/messages/calls.def"
#undef ROW
#undef ENTRY

#define ROW(...)
#define ENTRY(name, ...) &entry_##name,
struct cg_message_entry *const cg_message_entries[] = {
#include "hooks/messages/calls.def" // NOLINT(readability-duplicate-include): the table is read twice
    NULL};
