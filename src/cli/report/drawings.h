/* The figures of the HTML page. */
#pragma once

#include "cli/report/merge.h"
#include "cli/report/page.h"

/* The finding's buffer, with the bytes that were accessed or damaged. Nothing if it has none. */
void cg_draw_buffer(const struct cg_page *page, const json_t *record);
/* Memory by site over time, for a process that has samples. */
void cg_draw_memory(const struct cg_page *page, const struct cg_merge *merge,
                    const struct cg_process *process);
