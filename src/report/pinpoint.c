#include "report/pinpoint.h"

#include "base/options.h"
#include "os/mapping.h"
#include "os/module.h"
#include "os/os.h"
#include <stdatomic.h>
#include <string.h>

enum {
    QUOTED_LETTERS = 60,
    STAMPS = 127
};

struct cg_pinpoint cg_pinpoint;
static atomic_bool has_matched;

/* Reports name a module that was loaded by a relative path after its real file. */
static CG_COLD bool has_the_name(const struct cg_module *module) {
    CG_KEEP_ERRNO;
    char buffer[PATH_MAX];
    struct cg_text real_path = cg_text_in(buffer, sizeof buffer);
    bool is_real = module->path[0] != '/' && cg_mapped_path(module->start, &real_path);
    return strcmp(cg_base_name(is_real ? buffer : module->path), cg_pinpoint.module) == 0;
}

static bool has_the_frame(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    struct cg_module module;
    for (size_t i = 0; i < count; i++)
        if (cg_module_of(frames[i] - 1, &module) &&
            frames[i] - 1 - module.bias == cg_pinpoint.offset && has_the_name(&module))
            return true;
    return false;
}

bool cg_pinpoint_wants(cg_site allocated, size_t bytes) {
    /* The lowest bit is the verdict. The rest dates it, as addresses may pass to another module. */
    static _Atomic uint8_t verdicts[1 << CG_SITE_BITS];
    if (!cg_pinpoint.is_set || (cg_pinpoint.bytes && bytes != cg_pinpoint.bytes))
        return false;
    unsigned stamp = cg_modules_generation() % STAMPS + 1, verdict = verdicts[allocated];
    if (verdict >> 1 != stamp) {
        verdict = stamp << 1 | has_the_frame(allocated);
        verdicts[allocated] = (uint8_t)verdict;
        if (verdict & 1)
            has_matched = true;
    }
    return verdict & 1;
}

bool cg_pinpoint_has_matched(void) {
    return has_matched;
}

/* Not by strtoul, which takes signs and spaces. False if there is no digit, or too many. */
static bool read_number(const char **text, unsigned base, size_t *number) {
    const char *start = *text;
    for (*number = 0;; ++*text) {
        const char *digits = "0123456789abcdef";
        const char *digit = memchr(digits, **text >= 'A' ? **text | ('a' - 'A') : **text, base);
        if (!digit)
            return *text != start;
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, (size_t)(digit - digits), number))
            return false;
    }
}

static bool read_fields(struct cg_pinpoint *pinpoint, const char *value) {
    const char *plus = strrchr(value, '+'); /* a name may hold others, as libstdc++ does */
    if (!plus || plus[1] != '0' || (plus[2] != 'x' && plus[2] != 'X'))
        return false;
    const char *slash = memrchr(value, '/', (size_t)(plus - value));
    const char *name = slash ? slash + 1 : value, *rest = plus + strlen("+0x");
    struct cg_text module = cg_text_in(pinpoint->module, sizeof pinpoint->module);
    cg_text_append(&module, name, (size_t)(plus - name));
    if (!module.length || module.truncated || !read_number(&rest, 16, &pinpoint->offset))
        return false;
    if (rest[0] == '/' && rest[1] >= '0' && rest[1] <= '9') {
        rest++;
        if (!read_number(&rest, 10, &pinpoint->bytes))
            return false;
    }
    pinpoint->is_before = cg_spelling_distance(rest, "/before", strlen("/before")) == 0;
    return pinpoint->is_before || !*rest;
}

bool cg_pinpoint_parse(struct cg_pinpoint *pinpoint, const char *value, struct cg_text *error) {
    *pinpoint = (struct cg_pinpoint){0};
    pinpoint->is_set = *value && read_fields(pinpoint, value);
    if (pinpoint->is_set || !*value)
        return true;
    cg_text_format(error,
                   "bad value '%.*s' for option 'pinpoint_site': expected " CG_PINPOINT_FORM
                   ", such as app+0x12f4/4000. Copy it from a finding's advice.",
                   QUOTED_LETTERS, value);
    return false;
}

void cg_pinpoint_format(struct cg_text *text, const struct cg_pinpoint *pinpoint) {
    cg_text_format(text, "%s+0x%zx", pinpoint->module, pinpoint->offset);
    if (pinpoint->bytes)
        cg_text_format(text, "/%zu", pinpoint->bytes);
    if (pinpoint->is_before)
        cg_text_put(text, "/before");
}
