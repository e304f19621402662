#include "symbols/replies.h"

#include "base/arena.h"
#include <string.h>

const char *cg_read_text(struct cg_message *reply) {
    const char *text = cg_message_text(reply);
    return *text ? cg_arena_copy_text(text, strlen(text)) : NULL;
}

/* Reads a count, and makes room for that many. */
static void *start_list(struct cg_message *reply, size_t item_bytes, size_t most, size_t *count) {
    *count = cg_message_number(reply);
    return *count && *count <= most ? cg_arena_alloc(*count * item_bytes) : NULL;
}

struct cg_frame *cg_read_frames(struct cg_message *reply, const char *module, uintptr_t offset) {
    size_t count;
    struct cg_frame *frames = start_list(reply, sizeof *frames, CG_MAX_INLINED_FRAMES, &count);
    for (size_t i = 0; frames && i < count; i++) {
        frames[i] =
            (struct cg_frame){.module = module, .offset = offset, .is_inlined = i + 1 < count};
        frames[i].name = cg_read_text(reply);
        frames[i].file = cg_read_text(reply);
        frames[i].line = (unsigned)cg_message_number(reply);
    }
    return reply->is_broken ? NULL : frames;
}

static void read_names(struct cg_message *reply, struct cg_variable_names *names) {
    names->name = cg_read_text(reply);
    names->type = cg_read_text(reply);
    names->function = cg_read_text(reply);
    names->is_pointer = cg_message_number(reply);
}

static bool read_formula(struct cg_message *reply, struct cg_formula *formula) {
    struct cg_term *terms = start_list(reply, sizeof *terms, CG_MAX_TERMS, &formula->count);
    for (size_t i = 0; terms && i < formula->count; i++)
        terms[i] = cg_message_term(reply);
    formula->terms = terms;
    return terms;
}

void cg_read_slots(struct cg_message *reply, struct cg_slots *table) {
    table->function = cg_read_text(reply);
    table->has_exact_scopes = cg_message_number(reply);
    table->unplaced_bytes = cg_message_number(reply);
    size_t count;
    struct cg_slot *slots = start_list(reply, sizeof *slots, CG_MESSAGE_BYTES, &count);
    for (size_t i = 0; slots && i < count; i++) {
        if (!read_formula(reply, &slots[i].address) || !read_formula(reply, &slots[i].size))
            return;
        slots[i].tenure = cg_message_number(reply);
        read_names(reply, &slots[i].names);
    }
    table->slots = slots;
    table->count = slots && !reply->is_broken ? count : 0;
}

bool cg_read_global(struct cg_message *reply, uintptr_t bias, struct cg_global *global) {
    global->start = bias + cg_message_number(reply);
    global->end = bias + cg_message_number(reply);
    global->is_object = cg_message_number(reply);
    global->is_constant = cg_message_number(reply);
    global->is_open_ended = cg_message_number(reply);
    global->starts_region = cg_message_number(reply);
    read_names(reply, &global->names);
    return !reply->is_broken;
}
