/* A suppression file is read or refused by line, and its patterns match what they spell. */
#include "report/suppress/suppression_file.h"
#include "target.h"
#include <string.h>

static void check_pattern(const char *pattern, const char *other_text) {
    HOLDS(*pattern && strlen(pattern) < CG_SUPPRESSION_LINE_BYTES);
    if (!strpbrk(pattern, "^$"))
        HOLDS(cg_pattern_matches(pattern, pattern));
    if (!strpbrk(pattern, "^$*"))
        HOLDS(cg_pattern_matches(pattern, other_text) == (strstr(other_text, pattern) != NULL));
    else if (cg_pattern_matches(pattern, ""))
        HOLDS(strspn(pattern, "^$*") == strlen(pattern));
    else if (cg_pattern_matches(pattern, other_text))
        HOLDS(*other_text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    char message[256];
    struct cg_text error = cg_text_in(message, sizeof message);
    struct cg_suppression *list;
    if (cg_suppressions_parse((const char *)bytes, count, &list, &error)) {
        for (const struct cg_suppression *entry = list; entry; entry = entry->next)
            check_pattern(entry->pattern, list->pattern);
    } else {
        HOLDS(cg_starts_with(message, "line ") && !strchr(message, '\n'));
    }
    release_arena();
    return 0;
}
