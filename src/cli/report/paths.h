/* Source paths as the repository knows them, as scratch strings. */
#pragma once

#include <stdbool.h>

/* The root is the given folder, or for NULL the enclosing git work tree or else the current folder.
 * It need not exist, since logs may come from another machine. */
void cg_root_choose(const char *given);
/* Absolute, and with a final slash. */
const char *cg_root(void);
/* Relative to the root if it lies within it, else as it was given. */
const char *cg_path_in_root(const char *path);
/* A relative path counts only if the file is there: system libraries have such paths too. */
bool cg_path_is_in_root(const char *path);
/* A relative reference, or a file: URI for an absolute path. */
const char *cg_path_as_uri(const char *path);
