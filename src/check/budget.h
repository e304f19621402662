/* Rations the checks that cost microseconds, to a fixed small share of the run's time. */
#pragma once

#include "base/compiler.h"

/* Always true with exact=1. */
bool cg_budget_allows(void);
/* Charges the time since `began`, a value of cg_ticks. */
void cg_budget_charge(uint64_t began);
