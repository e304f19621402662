/* Copies the man page from standard input to standard output, with the options filled in. */
#include "base/options.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_BYTES = 64 * 1024
};

static void put_escaped(const char *text) {
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
}

static bool put_options(void) {
    static char buffer[HELP_BYTES];
    struct cg_text help = cg_text_in(buffer, sizeof buffer);
    cg_options_help(&help, true);
    char *rest = buffer;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        fputs(cg_starts_with(line, "  --") ? ".TP\n.B " : "\\&", stdout);
        put_escaped(line + strspn(line, " "));
        putchar('\n');
    }
    return !help.truncated;
}

int main(void) {
    char line[BUFSIZ];
    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "@TITLE@\n") == 0)
            puts(".TH CUGUARD 1 \"\" \"cuguard " CG_VERSION "\" \"User Commands\"");
        else if (strcmp(line, "@OPTIONS@\n") != 0)
            fputs(line, stdout);
        else if (!put_options())
            return EXIT_FAILURE;
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
