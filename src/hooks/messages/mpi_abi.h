/* Where the binary interfaces of Open MPI and MPICH differ, and the questions that cuguard asks. */
#pragma once

#include "hooks/messages/operands.h"

extern CG_HIDDEN struct cg_dialect cg_mpi_dialect;
/* Open MPI's handles are pointers, and MPICH's are of type int. */
extern CG_HIDDEN bool cg_mpi_has_int_handles;
extern CG_HIDDEN bool cg_mpi_has_profiler;

CG_INLINE uintptr_t cg_mpi_handle(uintptr_t word) {
    return cg_mpi_has_int_handles ? (uint32_t)word : word;
}

CG_INLINE uintptr_t cg_mpi_handle_at(uintptr_t list, size_t index) {
    return cg_mpi_has_int_handles ? ((const uint32_t *)list)[index]
                                  : ((const uintptr_t *)list)[index];
}

/* Makes the real call, with a type that leads the end of its receive to the part's spill. */
int cg_mpi_call_with_spill(const struct cg_message_call *call, const struct cg_message_part *part);
