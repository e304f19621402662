/* Copies of bytes that nothing has written. Looked for with strict=1 only. */
#pragma once

#include "model/call.h"
#include "model/copy.h"

/* For a copy that the driver has accepted. */
void cg_unwritten_check(const struct cg_call *call, const struct cg_transfer *transfer);
/* The block there may be written by a route that cuguard does not follow. */
void cg_unwritten_excuse(uintptr_t address);
/* So may every block that exists now. */
void cg_unwritten_excuse_all(void);
