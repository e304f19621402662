/* Options are accepted or explained, any path survives quoting, and log patterns stay in bounds. */
#include "base/options.h"
#include "report/output/path_pattern.h"
#include "target.h"
#include <stdlib.h>
#include <string.h>

static void check_parse(const char *text) {
    struct cg_options options = cg_options;
    char message[512];
    struct cg_text error = cg_text_in(message, sizeof message);
    bool is_accepted = cg_options_parse(&options, text, &error);
    HOLDS(is_accepted == (error.length == 0));
    HOLDS(!strchr(message, '\n'));
    HOLDS(options.exitcode >= 0 && options.exitcode <= 255);
    HOLDS(memchr(options.log_json, 0, sizeof options.log_json));
}

static void check_quoting(const char *path) {
    struct cg_options options = cg_options;
    char pair[3 * CG_OPTION_PATH_BYTES], message[512];
    struct cg_text quoted = cg_text_in(pair, sizeof pair);
    struct cg_text error = cg_text_in(message, sizeof message);
    cg_options_put_pair(&quoted, "suppressions", path);
    if (strlen(path) < CG_OPTION_PATH_BYTES)
        HOLDS(cg_options_parse(&options, pair, &error) && strcmp(options.suppressions, path) == 0);
    else
        HOLDS(!cg_options_parse(&options, pair, &error));
}

static void check_pattern(const char *pattern) {
    char expanded[256], message[512];
    struct cg_text path = cg_text_in(expanded, sizeof expanded);
    struct cg_text error = cg_text_in(message, sizeof message);
    if (cg_pattern_expand(&path, pattern, &error))
        HOLDS(!path.truncated && cg_pattern_check("log_json", pattern, false, &error));
    else
        HOLDS(error.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    char *text = strndup((const char *)bytes, count);
    HOLDS(text);
    check_parse(text);
    check_quoting(text);
    check_pattern(text);
    free(text);
    return 0;
}
