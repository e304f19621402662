/* Source paths as the repository knows them. The caller frees each result. */
#pragma once

#include <stdbool.h>

/* The given folder, or for NULL the enclosing git work tree or else the current folder: absolute,
 * and with a final slash. It need not exist, since logs may come from another machine. */
char *cg_root_folder(const char *given);
/* Relative to the root if it lies within it, else as it was given. */
char *cg_path_in_root(const char *root, const char *path);
/* A relative path counts only if the file is there: system libraries have such paths too. */
bool cg_path_is_in_root(const char *root, const char *path);
/* A relative reference, or a file: URI for an absolute path. */
char *cg_path_as_uri(const char *path);
