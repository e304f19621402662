/* Finds cuguard's own files from the module that asks, so that an installed tree can be moved. */
#pragma once

#include "base/compiler.h"

enum cg_installed_file {
    CG_FILE_LIBRARY,    /* libcuguard.so.0 */
    CG_FILE_HELPER,     /* cuguard-debuginfo */
    CG_FILE_PROBE,      /* cuguard-probe */
    CG_FILE_CUPY_POOLS, /* cupy_pools.py */
    CG_FILE_SIMULATOR,  /* the folder of the stand-in driver and runtime */
};

/* Writes an absolute path, or none; false if the file is not there. Works in the build tree too.
 * Signal-safe. */
bool cg_installed_path(enum cg_installed_file file, char *path, size_t capacity);
