/* The table that the runtime fetches with cuGetExportTable, for what no public entry carries. */
#pragma once
#include "sim/entries.h"
#include <stdbool.h>

#define CG_SIM_PRIVATE_ID "cuguard private"

struct cg_sim_private {
    /* Tells a library of a variable, in case its image cannot be read. */
    CUresult (*declare_variable)(CUlibrary library, const char *name, size_t size, bool managed);
};
