/* How a process tells the cuguard commands above it what happened, whatever becomes of its exit
 * status. Each command listens on a socket in the abstract namespace, which needs no inherited
 * descriptor and leaves no file. */
#pragma once

#include "base/text.h"
#include "report/prospect.h"
#include <sys/socket.h>
#include <sys/un.h>

/* One key for each command, separated by colons. */
#define CG_LAUNCHERS_VARIABLE "CUGUARD_LAUNCHERS"
/* The folders that the command has added to LD_LIBRARY_PATH. */
#define CG_FOLDERS_VARIABLE "CUGUARD_FOLDERS"
/* CUDA maps memory into ASan's shadow gap, and a preloaded library comes before libasan. */
#define CG_ASAN_NEEDS "protect_shadow_gap=0:verify_asan_link_order=0"

enum {
    /* The first half names the socket, which any user can list; the rest is known to the job. */
    CG_LAUNCHER_KEY_LENGTH = 32,
    CG_LAUNCHER_TEXT_BYTES = 32 * 1024
};

enum cg_news {
    CG_NEWS_FINDING,
    CG_NEWS_CHECKED,        /* a checked CUDA call has worked */
    CG_NEWS_CHECK_REQUIRED, /* a process has require_checked set */
    CG_NEWS_STARTED,        /* the named program owes a summary */
    CG_NEWS_ENDED,          /* it has written that */
    CG_NEWS_UNCHECKED,      /* the named program is started without cuguard */
    CG_NEWS_REFUSED,        /* the simulator cannot run a process */
    CG_NEWS_TEXT,           /* the rest of the datagram is for the command's standard error */
    CG_NEWS_PROSPECT,       /* plus a cg_prospect: follows each finding, and names its site */
    CG_NEWS_KINDS = CG_NEWS_PROSPECT + CG_PROSPECTS
};

struct cg_launcher_message {
    char key[CG_LAUNCHER_KEY_LENGTH];
    unsigned news;
    int process_id;
};

/* Returns the address's length. */
socklen_t cg_launcher_address(struct sockaddr_un *address, const char *key);

/* Keeps the variable's value, which must last, in case the program clears its environment. */
void cg_launchers_remember(const char *keys);

/* False if no command could be reached. Signal-safe; leaves errno as it was. */
bool cg_launchers_tell(enum cg_news news);
/* The same, for news that names a program or a site. */
bool cg_launchers_name(enum cg_news news, const char *program);
/* Has the nearest command show the text, or as much as fits. Signal-safe. */
void cg_launcher_show(const struct cg_text *text);
