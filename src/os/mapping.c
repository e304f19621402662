#include "os/mapping.h"

#include "os/os.h"
#include "os/spare_descriptors.h"
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 512, /* light on a signal handler's stack */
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

struct walk {
    bool (*visit)(const struct cg_mapping *mapping, void *argument);
    void *argument;
    /* Gets the path of the file mapped at this address, unless it is NULL. */
    struct cg_text *path;
    uintptr_t address;
};

/* A line is "start-end permissions offset device inode path". False at the end of the list. */
static bool read_line(struct reader *reader, const struct walk *walk, struct cg_mapping *mapping) {
    mapping->start = read_hex(reader, '-');
    mapping->end = read_hex(reader, ' ');
    mapping->is_readable = next_byte(reader) == 'r';
    mapping->is_writable = next_byte(reader) == 'w';
    bool is_wanted = walk->path && mapping->start <= walk->address && walk->address < mapping->end;
    int byte = 0;
    for (bool in_path = false; (byte = next_byte(reader)) != '\n' && byte != END;) {
        in_path |= is_wanted && byte == '/';
        if (in_path) {
            cg_text_repeat(walk->path, (char)byte, 1);
            restore_line_break(walk->path);
        }
    }
    return byte != END;
}

/* Returns 0 or an errno value. libc's open, read and close would let a thread be cancelled here,
 * with its callers' locks held. */
static int read_list(void *argument) {
    /* The process's own list is empty once its first thread has left. */
    static const char *const lists[] = {"/proc/self/maps", "/proc/thread-self/maps"};
    const struct walk *walk = argument;
    bool is_empty = true;
    for (size_t i = 0; i < CG_COUNT(lists) && is_empty; i++) {
        struct reader reader = {.descriptor =
                                    syscall(SYS_openat, AT_FDCWD, lists[i], O_RDONLY | O_CLOEXEC)};
        if (reader.descriptor < 0)
            return errno;
        struct cg_mapping mapping;
        for (bool goes_on = true; goes_on && read_line(&reader, walk, &mapping); is_empty = false)
            goes_on = walk->visit(&mapping, walk->argument);
        syscall(SYS_close, reader.descriptor);
    }
    return is_empty ? ENOENT : 0;
}

bool cg_mappings_each(bool (*visit)(const struct cg_mapping *mapping, void *argument),
                      void *argument) {
    CG_KEEP_ERRNO;
    return read_list(&(struct walk){.visit = visit, .argument = argument}) == 0;
}

static bool lies_below(const struct cg_mapping *mapping, void *address) {
    return mapping->end <= (uintptr_t)address;
}

bool cg_mapped_path(uintptr_t address, struct cg_text *path) {
    size_t length = path->length;
    cg_with_spare_descriptors(read_list,
                              &(struct walk){lies_below, (void *)address, path, address});
    return path->length > length && !path->truncated;
}

struct search {
    uintptr_t address;
    bool must_be_writable;
    struct cg_mapping run;
};

static bool extend_run(const struct cg_mapping *mapping, void *argument) {
    struct search *search = argument;
    bool suits = search->must_be_writable ? mapping->is_writable : mapping->is_readable;
    if (suits && search->run.end == mapping->start)
        search->run.end = mapping->end;
    else if (mapping->start > search->address)
        return false;
    else if (suits)
        search->run = *mapping;
    return true;
}

bool cg_mapping_run(uintptr_t address, bool must_be_writable, struct cg_mapping *run) {
    struct search search = {.address = address, .must_be_writable = must_be_writable};
    bool is_known = cg_mappings_each(extend_run, &search);
    *run = address < search.run.end ? search.run : (struct cg_mapping){0};
    return is_known;
}
