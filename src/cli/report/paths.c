#include "cli/report/paths.h"

#include "cli/support.h"
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Joins without ".", ".." or doubled slashes. The top folder comes out as "". */
static char *joined(const char *folder, const char *path) {
    char *whole = cg_formatted("%s/%s", path[0] == '/' ? "" : folder, path);
    char *result = cg_zeroed(strlen(whole) + 2), *end = result, *rest = whole;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0) {
            char *slash = strrchr(result, '/');
            end = slash ? slash : result;
            *end = '\0';
        } else if (*part && strcmp(part, ".") != 0) {
            end = stpcpy(stpcpy(end, "/"), part);
        }
    }
    free(whole);
    return result;
}

/* .git is a file in a linked work tree or a submodule. */
static char *work_tree_around(const char *start) {
    char *folder = joined(start, ".");
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder, '/')) {
        *slash = '\0';
        char *marker = cg_formatted("%s/.git", folder);
        bool is_found = access(marker, F_OK) == 0;
        free(marker);
        if (is_found)
            return folder;
    }
    free(folder);
    return joined(start, ".");
}

char *cg_root_folder(const char *given) {
    char *current = getcwd(NULL, 0);
    if (!current)
        cg_fail(CG_STATUS_USAGE, "cannot find the current folder: %s", strerror(errno));
    char *folder = given ? joined(current, given) : work_tree_around(current);
    char *root = cg_formatted("%s/", folder);
    free(folder);
    free(current);
    return root;
}

static char *below(const char *folder, const char *path) {
    if (!folder || !path)
        return NULL;
    size_t length = strlen(folder);
    length -= length && folder[length - 1] == '/';
    bool is_below = strncmp(path, folder, length) == 0 && path[length] == '/';
    return is_below ? cg_formatted("%s", path + length + 1) : NULL;
}

char *cg_path_in_root(const char *root, const char *path) {
    char *absolute = joined(root, path);
    char *relative = below(root, absolute);
    if (!relative) { /* the build may have reached the same tree through a link */
        char *real_root = realpath(root, NULL), *real_path = realpath(absolute, NULL);
        relative = below(real_root, real_path);
        free(real_root);
        free(real_path);
    }
    if (!relative && path[0] != '/') /* its base is unknown, as in a system library */
        relative = cg_formatted("%s", path);
    if (!relative)
        return absolute;
    free(absolute);
    return relative;
}

bool cg_path_is_in_root(const char *root, const char *path) {
    char *shown = cg_path_in_root(root, path), *absolute = joined(root, path);
    bool is_inside = *path && *shown != '/' && strncmp(shown, "../", 3) != 0 &&
                     (*path == '/' || access(absolute, F_OK) == 0);
    free(shown);
    free(absolute);
    return is_inside;
}

char *cg_path_as_uri(const char *path) {
    char *uri = cg_zeroed(sizeof "file://" + 3 * strlen(path));
    char *end = stpcpy(uri, path[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        end += sprintf(end, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return uri;
}
