/* Judges the ranges that the program hands to libc. events.h says what each function returns. */
#pragma once

#include "model/libc_call.h"

size_t cg_libc_admit(struct cg_libc_call *call, const struct cg_access *access);
size_t cg_libc_admit_comparison(struct cg_libc_call *call, const void *one, const void *other,
                                size_t bytes);
size_t cg_libc_admit_scan(struct cg_libc_call *call, const struct cg_scan *scan);
void cg_libc_admit_fill(struct cg_libc_call *call, const void *to, size_t limit);
void cg_libc_judge_fill(struct cg_libc_call *call, const struct cg_fill *fill);
