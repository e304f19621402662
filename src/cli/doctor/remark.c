#include "cli/doctor/remark.h"

#include "cli/doctor/errand.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    INDENT = 11,
    WIDTH = 100,
    MOST_QUOTED_LINES = 20
};

static unsigned *counts; /* errands make remarks too */

void cg_remark_heading(const char *title) {
    printf("%s%s\n", counts ? "\n" : "", title);
    if (!counts)
        counts = cg_errand_shared(CG_SEVERITIES * sizeof *counts);
    fflush(stdout);
}

void cg_remark(enum cg_severity severity, const char *format, ...) {
    static const char *const labels[] = {"ok", "note", "warning", "PROBLEM"};
    char text[BUFSIZ];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    counts[severity]++;
    int column = printf("  %-*s", INDENT - 3, labels[severity]);
    for (const char *word = text; *word; word += strspn(word, " \n")) {
        int length = (int)strcspn(word, " \n");
        if (column >= INDENT && column + 1 + length > WIDTH)
            column = printf("\n%*s", INDENT - 1, "") - 1;
        column += printf(" %.*s", length, word);
        word += length;
    }
    putchar('\n');
    fflush(stdout);
}

void cg_remark_quote(const char *text) {
    for (int lines = 0; *text && lines < MOST_QUOTED_LINES; lines++) {
        int length = (int)strcspn(text, "\n");
        printf("%*s| %.*s\n", INDENT, "", length, text);
        text += length + (text[length] != '\0');
    }
}

int cg_remark_verdict(bool is_simulated) {
    unsigned problems = counts[CG_PROBLEM];
    if (problems)
        printf("\ncuguard will not work as things are: %u problem%s above.\n", problems,
               problems == 1 ? "" : "s");
    else
        printf("\ncuguard works%s.%s\n", is_simulated ? " on the simulator; no GPU was tested" : "",
               counts[CG_WARNING] ? " The warnings say what could be better." : "");
    return problems != 0;
}
