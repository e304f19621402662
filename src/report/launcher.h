/* How a process tells the cuguard commands above it what happened, whatever becomes of its exit
 * status. Each command listens on a socket in the abstract namespace, which needs no inherited
 * descriptor and leaves no file. */
#pragma once

#include "base/text.h"
#include <sys/socket.h>
#include <sys/un.h>

/* One key for each command, separated by colons. */
#define CG_LAUNCHERS_VARIABLE "CUGUARD_LAUNCHERS"

#define CG_NOTHING_CHECKED                                                                         \
    "ERROR: no CUDA call was checked, and require_checked is set. If the program uses CUDA, "      \
    "`cuguard doctor PROGRAM` may say why."

enum {
    /* The first half names the socket, which any user can list; the rest is known to the job. */
    CG_LAUNCHER_KEY_LENGTH = 32,
    CG_LAUNCHER_TEXT_BYTES = 32 * 1024
};

enum cg_news {
    CG_NEWS_FINDING = 'F',
    CG_NEWS_CHECKED = 'C',        /* a checked CUDA call has worked */
    CG_NEWS_CHECK_REQUIRED = 'R', /* a process with require_checked ends without one */
    CG_NEWS_TEXT = 'T',           /* the rest of the datagram is for the command's standard error */
    CG_NEWS_REPORT = 'P'          /* the same, or else for its spare log */
};

struct cg_launcher_message {
    char key[CG_LAUNCHER_KEY_LENGTH];
    char news;
};

/* Returns the address's length. */
socklen_t cg_launcher_address(struct sockaddr_un *address, const char *key);

/* False if no command could be reached. Signal-safe; leaves errno as it was. */
bool cg_launchers_tell(enum cg_news news);
/* Has the nearest command show the text, or as much as fits. The same contract. */
bool cg_launcher_show(enum cg_news news, const struct cg_text *text);
