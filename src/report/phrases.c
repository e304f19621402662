#include "report/phrases.h"

#include "report/stack.h"
#include <string.h>

void cg_phrase_bytes(struct cg_text *text, uint64_t bytes) {
    cg_text_format(text, "%lu byte%s", bytes, cg_plural(bytes));
    if (bytes < 1024 * CG_KIB || bytes > PTRDIFF_MAX)
        return;
    const char *prefix = "MGTPE";
    uint64_t in_previous_unit = bytes / 1024;
    for (; in_previous_unit / 1024 >= 1024; prefix++)
        in_previous_unit /= 1024;
    uint64_t tenths = (in_previous_unit * 10 + 512) / 1024;
    cg_text_format(text, " (%lu.%lu %ciB)", tenths / 10, tenths % 10, *prefix);
}

void cg_phrase_null(struct cg_text *text, uintptr_t address) {
    if (address)
        cg_text_format(text, "%lu byte%s past ", address, cg_plural(address));
    cg_text_put(text, "a null pointer");
}

const char *cg_phrase_transfer(const struct cg_finding *finding) {
    const char *entry = finding->entry;
    for (size_t i = 0; i < finding->related_count; i++)
        if (finding->related[i].role == CG_ROLE_RECORDED)
            entry = finding->related[i].entry;
    return entry && strstr(entry, "Memset") ? "memset" : "copy";
}

void cg_phrase_buffer(struct cg_text *text, const struct cg_block *buffer) {
    if (buffer->space == CG_SPACE_UNKNOWN) {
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
                       buffer->size, cg_space_name(buffer->space));
        if (buffer->name)
            cg_text_format(text, " '%s'", buffer->name);
    }
}

void cg_phrase_position(struct cg_text *text, const struct cg_block *buffer, uintptr_t address) {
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

const char *cg_phrase_function(const struct cg_finding *finding) {
    struct cg_stack stack;
    cg_stack_resolve(&stack, finding->at, finding->entry);
    return stack.count && stack.frames[0]->name ? stack.frames[0]->name : "a function";
}
