/* Lists of files and folders, as variables hold them. Nothing here calls malloc. */
#pragma once

#include "base/text.h"

/* Whether each of the entries, which colons separate, is in the list. NULL is an empty list. */
bool cg_list_holds(const char *list, const char *entries);

/* Whether it is a regular file that this user may execute. `folder` is as for openat. */
bool cg_is_runnable(int folder, const char *path);
/* Writes the path of the program that execvp would run; false if there is none. */
bool cg_find_program(const char *name, char *path, size_t capacity);
