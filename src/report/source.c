#include "report/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void copy_line(struct cg_text *text, int file, unsigned wanted) {
    char chunk[1024];
    unsigned line = 1;
    for (ssize_t count; line <= wanted && (count = read(file, chunk, sizeof chunk)) > 0;) {
        for (ssize_t i = 0; i < count && line <= wanted; i++) {
            if (chunk[i] == '\n')
                line++;
            else if (line == wanted && (chunk[i] == '\t' || (unsigned char)chunk[i] >= ' '))
                cg_text_append(text, &chunk[i], 1);
        }
    }
}

bool cg_source_line(struct cg_text *text, const char *path, unsigned line) {
    int file = path && line ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file < 0)
        return false;
    size_t length_before = text->length;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        copy_line(text, file, line);
    close(file);
    return text->length > length_before;
}
