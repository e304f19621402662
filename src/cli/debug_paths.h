/* Where a module's separate debug file may lie. The caller frees each path. */
#pragma once

#include "base/compiler.h"

char *cg_debug_path_by_build_id(const uint8_t *id, size_t bytes);
/* The places to look for the file that a debug link names, counted from 0; NULL past the last. */
char *cg_debug_path_by_link(const char *module_path, const char *name, size_t place);
