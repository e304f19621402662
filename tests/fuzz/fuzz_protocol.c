/* Any packet, read as the reply to any question, is rejected or points only into itself. */
#include "symbols/protocol.h"
#include "target.h"
#include <string.h>

static const struct cg_answer *answer;
static size_t length;

static void check_list(const void *list, size_t count, size_t item_bytes) {
    size_t at = (uintptr_t)list - (uintptr_t)answer;
    HOLDS(count && at < length && count <= (length - at) / item_bytes);
}

static void check_text(const char *text) {
    if (text)
        check_list(text, cg_max(strlen(text), 1), 1);
}

static void check_names(const struct cg_variable_names *names) {
    check_text(names->name);
    check_text(names->type);
    check_text(names->function);
}

static void check_frames(void) {
    check_list(answer->frames, answer->frame_count, sizeof *answer->frames);
    for (size_t i = 0; i < answer->frame_count; i++) {
        check_text(answer->frames[i].name);
        check_text(answer->frames[i].file);
    }
}

static void check_slots(void) {
    check_text(answer->slots.function);
    for (size_t i = 0; i < answer->slots.count; i++) {
        const struct cg_slot *slot = &answer->slots.slots[i];
        check_list(slot, 1, sizeof *slot);
        check_list(slot->address.terms, slot->address.count, sizeof(struct cg_term));
        check_list(slot->size.terms, slot->size.count, sizeof(struct cg_term));
        check_names(&slot->names);
    }
}

static void check_arrays(void) {
    for (size_t i = 0; i < answer->arrays.count; i++) {
        const struct cg_array_layout *array = &answer->arrays.all[i];
        check_list(array, 1, sizeof *array);
        check_list(array->object.terms, array->object.count, sizeof(struct cg_term));
        check_list(array->shape.terms, array->shape.count, sizeof(struct cg_term));
        check_names(&array->names);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    length = count;
    if ((answer = cg_reply_keep(CG_ASK_FRAMES, bytes, count)))
        check_frames();
    if ((answer = cg_reply_keep(CG_ASK_SLOTS, bytes, count)))
        check_slots();
    if ((answer = cg_reply_keep(CG_ASK_GLOBAL, bytes, count)))
        check_names(&answer->global.names);
    if ((answer = cg_reply_keep(CG_ASK_FULL_NAME, bytes, count)))
        check_text(answer->name);
    if ((answer = cg_reply_keep(CG_ASK_ARRAYS, bytes, count)))
        check_arrays();
    release_arena();
    return 0;
}
