#include "report/phrases.h"

#include "report/stack.h"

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
