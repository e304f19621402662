#include "report/wording/phrases.h"

#include "report/history.h"
#include "report/output/json.h"
#include <string.h>

#define X(name, its_key, ...) {.key = its_key, .blind_spot = __VA_ARGS__},
const struct cg_count_row cg_count_rows[CG_COUNT_KINDS] = {CG_COUNTS(X)};
#undef X

void cg_phrase_title(struct cg_text *text, const char *label, const char *origin, const char *kind,
                     bool is_guess) {
    static const char *const verdicts[] = {"UNKNOWN origin", "HOST bug", "DEVICE bug",
                                           "ENVIRONMENT problem"};
    size_t known = CG_ORIGIN_ENVIRONMENT;
    while (known && strcmp(cg_origin_names[known], origin) != 0)
        known--;
    cg_text_format(text, "%s%s: %s", is_guess ? "probable " : "", label ? label : verdicts[known],
                   kind);
}

static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t kept_length(const char *here, const char *const *kept) {
    for (; kept && *kept; kept++)
        if (cg_starts_with(here, *kept))
            return strlen(*kept);
    return 0;
}

void cg_phrase_spell_out(struct cg_text *text, size_t from, const char *const *kept) {
    while (from < text->length) {
        char *here = text->bytes + from, buffer[sizeof "\\u0000"];
        uint32_t code;
        size_t length = cg_utf8_decode(here, &code);
        size_t plain = length && !is_control(code) ? length : kept_length(here, kept);
        from += plain;
        if (plain)
            continue;
        struct cg_text spelt = cg_text_in(buffer, sizeof buffer);
        code = length ? code : (unsigned char)*here;
        length = cg_max(length, 1);
        cg_text_format(&spelt, code > 0xff ? "\\u%04x" : "\\x%02x", code);
        if (text->length + spelt.length - length >= text->capacity)
            spelt = (struct cg_text){.bytes = "?", .length = 1};
        memmove(here + spelt.length, here + length, text->length - from - length + 1);
        memcpy(here, spelt.bytes, spelt.length);
        text->length += spelt.length - length;
    }
}

void cg_phrase_name(struct cg_text *text, const char *name) {
    size_t from = text->length;
    cg_text_put(text, name);
    cg_phrase_spell_out(text, from, NULL);
}

void cg_phrase_frame(struct cg_text *text, struct cg_frame frame, bool in_colour) {
    cg_text_put(text, in_colour ? CG_BOLD : "");
    size_t from = text->length;
    if (frame.file)
        cg_text_format(text, "%s:%u", frame.file, frame.line);
    else if (frame.module)
        cg_text_format(text, "%s+0x%lx", cg_base_name(frame.module), frame.offset);
    else
        cg_text_format(text, frame.offset ? "0x%lx" : "an unknown place", frame.offset);
    cg_phrase_spell_out(text, from, NULL);
    cg_text_put(text, in_colour ? CG_PLAIN : "");
    if (frame.name) {
        cg_text_put(text, " in ");
        cg_phrase_name(text, frame.name);
    }
}

void cg_phrase_stack(struct cg_text *text, const struct cg_frame *frames, size_t count,
                     const char *source, bool is_main, bool in_colour) {
    cg_phrase_frame(text, frames[0], in_colour);
    if (*source)
        cg_text_format(text, "\n  %5u | %s", frames[0].line, source);
    for (size_t i = 1; i < count; i++) {
        cg_text_format(text, "\n  %s" CG_CALLED_FROM " ", is_main ? "" : "    ");
        cg_phrase_frame(text, frames[i], in_colour);
    }
    cg_text_put(text, "\n");
}

void cg_phrase_call(struct cg_text *text, struct cg_call_facts facts) {
    const char *heading = facts.role; /* a log may hold roles that this release does not know */
    for (size_t i = 0; facts.role && i < CG_ROLE_COUNT; i++)
        if (strcmp(cg_roles[i].key, facts.role) == 0)
            heading = cg_roles[i].heading;
    if (heading)
        cg_text_format(text, "%s %s", heading, facts.kernel ? facts.kernel : facts.call);
    else
        cg_text_format(text, facts.kernel ? "%s %s" : "%s", facts.call, facts.kernel);
    if (facts.bytes) {
        cg_text_put(text, facts.count ? ", " : " of ");
        cg_phrase_bytes(text, facts.bytes);
    }
    if (facts.bytes && facts.count)
        cg_phrase_count(text, " in ", facts.count, "block", "blocks");
    else if (facts.count > 1)
        cg_text_format(text, " (%lu times)", facts.count);
    if (facts.result)
        cg_text_format(text, " (returned %d)", facts.result);
}

const char *cg_phrase_allocated(const char *space) {
    return strcmp(space, cg_space_names[CG_SPACE_STACK]) == 0 ? "declared at" : "allocated at";
}

void cg_phrase_blind_spot(struct cg_text *text, const char *what, const char *detail,
                          uint64_t skipped, uint64_t total) {
    cg_text_format(text, detail ? "%s (%s)" : "%s", what, detail);
    if (total)
        cg_text_format(text, " (tried %lu of %lu)", total - cg_min(skipped, total), total);
    else if (skipped)
        cg_text_format(text, " (%lu)", skipped);
}

void cg_phrase_calls_checked(struct cg_text *text, const char *before, uint64_t calls) {
    cg_phrase_count(text, before, calls, "CUDA call checked", "CUDA calls checked");
}

void cg_phrase_asides(struct cg_text *text, uint64_t suspicions, uint64_t notes,
                      uint64_t suppressed, uint64_t suppressions_used) {
    cg_phrase_if_any(text, suspicions, "suspicion.", "suspicions.");
    cg_phrase_if_any(text, notes, "note.", "notes.");
    cg_phrase_if_any(text, suppressed, "finding suppressed", "findings suppressed");
    if (suppressions_used)
        cg_phrase_count(text, " (", suppressions_used, "suppression used)", "suppressions used)");
    cg_text_put(text, suppressed ? "." : "");
}

void cg_phrase_count(struct cg_text *text, const char *before, uint64_t count, const char *one,
                     const char *many) {
    cg_text_format(text, "%s%lu %s", before, count, count == 1 ? one : many);
}

void cg_phrase_if_any(struct cg_text *text, uint64_t count, const char *one, const char *many) {
    if (count)
        cg_phrase_count(text, " ", count, one, many);
}

void cg_phrase_size(struct cg_text *text, uint64_t bytes) {
    const char *prefix = "KMGTPE";
    for (; bytes / 1024 >= 1024; prefix++)
        bytes /= 1024;
    uint64_t tenths = (bytes * 10 + 512) / 1024;
    if (bytes < 1024)
        cg_text_format(text, "%lu B", bytes);
    else
        cg_text_format(text, "%lu.%lu %ciB", tenths / 10, tenths % 10, *prefix);
}

void cg_phrase_bytes(struct cg_text *text, uint64_t bytes) {
    cg_phrase_count(text, "", bytes, "byte", "bytes");
    if (bytes < CG_MIB || bytes > PTRDIFF_MAX)
        return;
    cg_text_put(text, " (");
    cg_phrase_size(text, bytes);
    cg_text_put(text, ")");
}

void cg_phrase_null(struct cg_text *text, uintptr_t address) {
    if (address)
        cg_text_format(text, "%lu byte%s past ", address, cg_plural(address));
    cg_text_put(text, "a null pointer");
}

const char *cg_phrase_transfer(const struct cg_finding *finding) {
    const struct cg_related *node = cg_finding_related(finding, CG_ROLE_RECORDED);
    const char *entry = node ? node->entry : finding->entry;
    if (cg_finding_is_of_message(finding))
        return "call";
    return entry && strstr(entry, "Memset") ? "memset" : "copy";
}

void cg_phrase_buffer(struct cg_text *text, const struct cg_block *buffer) {
    if (buffer->array) {
        cg_phrase_array(text, buffer);
    } else if (buffer->space == CG_SPACE_UNKNOWN) {
        cg_text_put(text, "memory that cuguard does not know");
    } else if (buffer->space == CG_SPACE_STACK || buffer->space == CG_SPACE_GLOBAL) {
        const char *noun = buffer->space == CG_SPACE_STACK ? "local" : "global";
        if (buffer->size)
            cg_text_format(text, "the %zu-byte %s", buffer->size, noun);
        else
            cg_text_format(text, "a %s", noun);
        if (buffer->name)
            cg_text_format(text, " '%s'", buffer->name);
        if (buffer->type)
            cg_text_format(text, " (%s)", buffer->type);
        if (buffer->function)
            cg_text_format(text, " of %s", buffer->function);
    } else if (buffer->space == CG_SPACE_MAPPING && !buffer->name) {
        cg_text_put(text, "ordinary host memory");
    } else {
        cg_text_format(text, "a %s%zu-byte %s block", buffer->is_freed ? "freed " : "",
                       buffer->size, cg_space_names[buffer->space]);
        if (buffer->name)
            cg_text_format(text, " '%s'", buffer->name);
    }
}

void cg_phrase_position(struct cg_text *text, const struct cg_block *buffer, uintptr_t address) {
    if (buffer->array) {
        cg_phrase_array_position(text, buffer, address);
        return;
    }
    if (!buffer->size)
        cg_text_put(text, "in ");
    else if (address < buffer->start)
        cg_text_format(text, "%zu byte%s before the start of ", buffer->start - address,
                       cg_plural(buffer->start - address));
    else if (address == cg_block_end(buffer))
        cg_text_put(text, "just past the end of ");
    else if (address > cg_block_end(buffer))
        cg_text_format(text, "%zu bytes past the end of ", address - cg_block_end(buffer));
    else
        cg_text_format(text, "at offset %zu of ", address - buffer->start);
    cg_phrase_buffer(text, buffer);
}
