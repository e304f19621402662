/* A log is refused, or gives reports in which none of its text acts as markup or as a control. */
#include "cli/report/formats.h"
#include "cli/report/paths.h"
#include "cli/report/reader.h"
#include "target.h"
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf refusal;

/* A refusal ends the real command, so the record in hand is never freed. */
const char *__asan_default_options(void) {
    return "detect_leaks=0";
}

/* All but a warning is said just before an exit. */
void __wrap_cg_inform(const char *format, ...) {
    HOLDS(!strstr(format, "memory"));
    if (!cg_starts_with(format, "warning: "))
        longjmp(refusal, 1);
}

static char *written(cg_report_writer *write, bool is_markup, const struct cg_merge *merge) {
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    HOLDS(file);
    write(file, merge);
    HOLDS(fclose(file) == 0 && length && strlen(text) == length);
    HOLDS(!strchr(text, '\x1b'));
    HOLDS(!is_markup || !strstr(text, "<script"));
    return text;
}

static void check_reports(const struct cg_merge *merge) {
    free(written(cg_write_text, false, merge));
    free(written(cg_write_junit, true, merge));
    free(written(cg_write_html, true, merge));
    char *text = written(cg_write_sarif, false, merge);
    json_t *sarif = json_loads(text, 0, NULL);
    HOLDS(json_array_size(json_object_get(sarif, "runs")) == 1);
    json_decref(sarif);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    static struct cg_merge merge;
    FILE *usual_input = stdin;
    stdin = fmemopen((void *)bytes, count, "r");
    HOLDS(stdin);
    cg_root_choose("/home/user/solver");
    if (!setjmp(refusal)) {
        cg_log_read(&merge, "-");
        cg_merge_finish(&merge);
        check_reports(&merge);
    }
    cg_merge_free(&merge);
    cg_scratch_release();
    fclose(stdin);
    stdin = usual_input;
    return 0;
}
