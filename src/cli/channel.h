/* The command's end of report/launcher.h. */
#pragma once

#include "report/launcher.h"
#include "report/pinpoint.h"

/* A process that owes a summary; or with no id, one that cuguard could not enter. */
struct cg_loose_end {
    struct cg_loose_end *next;
    int process_id;
    char program[];
};

struct cg_channel {
    int descriptor; /* -1 if the system gave no socket */
    char key[CG_LAUNCHER_KEY_LENGTH + 1];
    unsigned long heard[CG_NEWS_KINDS];
    struct cg_loose_end *loose_ends;
    bool has_prospect;
    enum cg_prospect first_prospect; /* of the first finding */
    char first_site[CG_PINPOINT_VALUE_BYTES];
};

struct cg_channel cg_channel_open(void);
/* Takes in what has arrived, without waiting. */
void cg_channel_read(struct cg_channel *channel);
