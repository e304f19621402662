/* Errors that an earlier kernel caused, and that every later call returns. */
#pragma once

#include "model/call.h"

/* Gives the verdict; for one call only. `checked_buffers` says that the call is a copy whose
 * host buffers passed their checks. */
void cg_fault_report(const struct cg_call *call, int error, bool checked_buffers);

/* Reports an error that is the machine's, not the program's; false for any other. It is a remark
 * where a program may well carry on without a GPU. */
bool cg_fault_report_environment(const struct cg_call *call, int error, enum cg_strength strength);
