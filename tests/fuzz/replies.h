/* The readers of the helper's replies are private, and their callers keep every answer for good.
 * So each of these is compiled together with the file whose reader it checks. */
#pragma once

#include "symbols/protocol.h"

void check_frames_reply(struct cg_message *reply);
void check_slots_reply(struct cg_message *reply);
