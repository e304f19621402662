#include "os/search_path.h"

#include "os/os.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEPARATORS ":; "

static bool holds(const char *list, const char *entry, size_t length) {
    for (const char *at = list; at && *at; at++)
        if ((at == list || strchr(SEPARATORS, at[-1])) && strncmp(at, entry, length) == 0 &&
            strchr(SEPARATORS, at[length]))
            return true;
    return false;
}

bool cg_list_holds(const char *list, const char *entries) {
    size_t length = strcspn(entries, ":");
    return holds(list, entries, length) &&
           (!entries[length] || cg_list_holds(list, entries + length + 1));
}

bool cg_is_runnable(int folder, const char *path) {
    struct stat status;
    return fstatat(folder, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           faccessat(folder, path, X_OK, 0) == 0;
}

bool cg_find_program(const char *name, char *path, size_t capacity) {
    const char *folders = strchr(name, '/') ? "" : cg_environment("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int length = (int)strcspn(folders, ":");
        struct cg_text text = cg_text_in(path, capacity);
        cg_text_format(&text, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (!text.truncated && cg_is_runnable(AT_FDCWD, path))
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}
