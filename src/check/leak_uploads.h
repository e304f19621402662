/* Sites whose blocks the program files away in GPU memory, one pointer after another. A scan reads
 * little of that memory, so such blocks never count as lost. */
#pragma once

#include "check/transfer.h"

/* After a copy that the driver accepted. */
void cg_leak_uploads_note(const struct cg_transfer *transfer);
bool cg_leak_uploads_keep(cg_site site);
