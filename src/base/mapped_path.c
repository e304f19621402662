#include "base/mapped_path.h"

#include "base/spare_descriptors.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 512,
    END = -1
};

struct reader {
    long descriptor;
    long at, filled;
    unsigned char chunk[CHUNK_BYTES];
};

static int next_byte(struct reader *reader) {
    if (reader->at >= reader->filled) {
        reader->filled = syscall(SYS_read, reader->descriptor, reader->chunk, CHUNK_BYTES);
        reader->at = 0;
    }
    return reader->at < reader->filled ? reader->chunk[reader->at++] : END;
}

static uintptr_t read_hex(struct reader *reader, int stop) {
    uintptr_t value = 0;
    for (int digit; (digit = next_byte(reader)) != stop && digit != END;)
        value = value << 4 | (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* The kernel escapes this one character. */
static void restore_line_break(struct cg_text *path) {
    static const char escape[] = "\\012";
    if (!cg_ends_with(path->bytes, escape))
        return;
    path->length -= strlen(escape);
    cg_text_put(path, "\n");
}

/* Each line is "start-end permissions offset device inode path". */
static bool find_path(struct reader *reader, uintptr_t address, struct cg_text *path) {
    for (int byte = 0; byte != END;) {
        uintptr_t start = read_hex(reader, '-');
        uintptr_t end = read_hex(reader, ' ');
        bool is_wanted = start <= address && address < end;
        bool in_path = false;
        while ((byte = next_byte(reader)) != '\n' && byte != END) {
            in_path |= is_wanted && byte == '/';
            cg_text_repeat(path, (char)byte, in_path);
            if (in_path)
                restore_line_break(path);
        }
        if (address < end)
            return in_path && !path->truncated;
    }
    return false;
}

struct search {
    uintptr_t address;
    struct cg_text *path;
};

static int search_lists(void *argument) {
    /* The process's own list is empty once its first thread has left. */
    static const char *const lists[] = {"/proc/self/maps", "/proc/thread-self/maps"};
    const struct search *search = argument;
    bool found = false;
    for (size_t i = 0; i < CG_COUNT(lists) && !found; i++) {
        struct reader reader = {.descriptor =
                                    syscall(SYS_openat, AT_FDCWD, lists[i], O_RDONLY | O_CLOEXEC)};
        if (reader.descriptor < 0)
            return errno;
        found = find_path(&reader, search->address, search->path);
        syscall(SYS_close, reader.descriptor);
    }
    return found ? 0 : ENOENT;
}

bool cg_mapped_path(uintptr_t address, struct cg_text *path) {
    return cg_with_spare_descriptors(search_lists, &(struct search){address, path}) == 0;
}
