#pragma once

#include <elfutils/libdwfl.h>

/* A session that finds separate debug files by build id or debug link, on this machine only. */
Dwfl *cg_debug_search_begin(void);
