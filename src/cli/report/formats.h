/* The forms that a merged report can take. */
#pragma once

#include "cli/report/merge.h"
#include "cli/report/page.h"

void cg_write_text(const struct cg_page *page, const struct cg_merge *merge);
void cg_write_sarif(const struct cg_page *page, const struct cg_merge *merge);
void cg_write_junit(const struct cg_page *page, const struct cg_merge *merge);
void cg_write_html(const struct cg_page *page, const struct cg_merge *merge);

/* Parts of the text form that others embed. */
void cg_write_entry_text(const struct cg_page *page, const struct cg_entry *entry);
void cg_write_gap_text(const struct cg_page *page, const struct cg_process *process);
