/* The command's end of report/launcher.h. */
#pragma once

#include "report/launcher.h"

struct cg_channel {
    int descriptor; /* -1 if the system gave no socket */
    char key[CG_LAUNCHER_KEY_LENGTH + 1];
    unsigned long findings;
    bool has_checked;
    bool requires_check;
};

struct cg_channel cg_channel_open(void);
/* Takes in what has arrived, without waiting. */
void cg_channel_read(struct cg_channel *channel);
