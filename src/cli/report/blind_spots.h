/* What the processes did not check, added up over their summaries. */
#pragma once

#include "cli/report/fields.h"
#include "cli/report/page.h"

/* `spots` is an object with one member for each blind spot, in the order of first mention. */
void cg_blind_spots_add(json_t *spots, const json_t *summary);
/* "Not checked: the heap (malloc belongs to X), in 2 processes." */
void cg_put_blind_spot(const struct cg_page *page, const json_t *spot);
