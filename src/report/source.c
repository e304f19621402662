#include "report/source.h"

#include "base/text.h"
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

const char *cg_source_line(const struct cg_frame *frame) {
    static char line[240];
    struct cg_text text = cg_text_in(line, sizeof line);
    int file = frame->file ? open(frame->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file < 0)
        return "";
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        copy_line(&text, file, frame->line);
    close(file);
    return line;
}
