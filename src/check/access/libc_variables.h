/* Chooses which of libc's calls are held against debug information, which is slow to ask. */
#pragma once

#include "report/finding.h"

/* For a range in no known block. True if it is proven to cross an edge of the variable. */
bool cg_libc_crosses_variable(const struct cg_caller *caller, const struct cg_access *access,
                              struct cg_block *variable);
