#include "base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A line begins "start-end rw". */
enum field {
    START,
    END,
    READABLE,
    WRITABLE,
    REST
};

struct parser {
    enum field field;
    struct cg_mapping mapping;
};

/* True once a mapping is complete. */
static bool parse(struct parser *parser, char character) {
    if (character == '\n') {
        *parser = (struct parser){0};
    } else if (parser->field <= END) {
        uintptr_t *number = parser->field == START ? &parser->mapping.start : &parser->mapping.end;
        if (character == '-' || character == ' ')
            parser->field++;
        else
            *number = *number * 16 +
                      (uintptr_t)(character <= '9' ? character - '0' : character - 'a' + 10);
    } else if (parser->field == READABLE) {
        parser->mapping.is_readable = character == 'r';
        parser->field++;
    } else if (parser->field == WRITABLE) {
        parser->mapping.is_writable = character == 'w';
        parser->field++;
        return true;
    }
    return false;
}

/* libc's open, read and close would let a thread be cancelled here, with its callers' locks held.
 */
bool cg_mappings_each(bool (*visit)(const struct cg_mapping *mapping, void *argument),
                      void *argument) {
    int saved = errno;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    struct parser parser = {0};
    char chunk[2048];
    bool goes_on = file >= 0;
    for (ssize_t count; goes_on && (count = syscall(SYS_read, file, chunk, sizeof chunk)) > 0;)
        for (ssize_t i = 0; goes_on && i < count; i++)
            goes_on = !parse(&parser, chunk[i]) || visit(&parser.mapping, argument);
    if (file >= 0)
        syscall(SYS_close, file);
    errno = saved;
    return file >= 0;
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
