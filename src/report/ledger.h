/* The findings so far, for the program's own queries. */
#pragma once

#include "cuguard.h"
#include "report/finding.h"

/* Called under the output lock. */
void cg_ledger_add(const struct cg_finding *finding);

size_t cg_ledger_count(void);
bool cg_ledger_get(size_t index, struct cuguard_finding *finding);
void cg_ledger_after_fork(void);
