#include "cli/report/paths.h"

#include "cli/report/scratch.h"
#include "cli/support.h"
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *root;

/* Joins without ".", ".." or doubled slashes. The top folder comes out as "". */
static char *joined(const char *folder, const char *path) {
    char *rest = cg_scratch("%s/%s", path[0] == '/' ? "" : folder, path);
    char *result = cg_scratch_zeroed(strlen(rest) + 2), *end = result;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0) {
            char *slash = strrchr(result, '/');
            end = slash ? slash : result;
            *end = '\0';
        } else if (*part && strcmp(part, ".") != 0) {
            end = stpcpy(stpcpy(end, "/"), part);
        }
    }
    return result;
}

/* .git is a file in a linked work tree or a submodule. */
static const char *work_tree_around(const char *start) {
    char *folder = joined(start, ".");
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder, '/')) {
        *slash = '\0';
        if (access(cg_scratch("%s/.git", folder), F_OK) == 0)
            return folder;
    }
    return joined(start, ".");
}

void cg_root_choose(const char *given) {
    char current[PATH_MAX];
    if (!getcwd(current, sizeof current))
        cg_fail(CG_STATUS_USAGE, "cannot find the current folder: %s", strerror(errno));
    free(root);
    root = cg_formatted("%s/", given ? joined(current, given) : work_tree_around(current));
}

const char *cg_root(void) {
    return root;
}

const char *cg_path_in_root(const char *path) {
    const char *absolute = joined(root, path);
    if (cg_starts_with(absolute, root))
        return absolute + strlen(root);
    /* The build may have reached the same tree through a link. */
    char real_root[PATH_MAX], real_path[PATH_MAX];
    if (realpath(root, real_root) && realpath(absolute, real_path) &&
        cg_starts_with(real_path, cg_scratch("%s/", real_root)))
        return cg_scratch("%s", real_path + strlen(real_root) + 1);
    return path[0] == '/' ? absolute : path; /* its base is unknown, as in a system library */
}

bool cg_path_is_in_root(const char *path) {
    const char *shown = cg_path_in_root(path);
    return *path && *shown != '/' && !cg_starts_with(shown, "../") &&
           (*path == '/' || access(joined(root, path), F_OK) == 0);
}

const char *cg_path_as_uri(const char *path) {
    char *uri = cg_scratch_zeroed(sizeof "file://" + 3 * strlen(path));
    char *end = stpcpy(uri, path[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        end += sprintf(end, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return uri;
}
