#include "symbols/protocol.h"

#include "base/arena.h"
#include "base/text.h"
#include <string.h>

enum {
    ALIGNMENT = _Alignof(struct cg_answer)
};

/* Equal things are stored once: a function's slots repeat its name, and their types and sizes. */
void *cg_reply_add(struct cg_reply *reply, const void *bytes, size_t count) {
    if (!count)
        return NULL;
    char *copy = memmem(reply->pool, reply->used, bytes, count);
    if (!copy || (uintptr_t)copy % ALIGNMENT) {
        reply->is_full |= count > sizeof reply->pool - reply->used;
        if (reply->is_full)
            return NULL;
        copy = memcpy(reply->pool + reply->used, bytes, count);
        reply->used += cg_align_up(count, ALIGNMENT);
    }
    return (void *)(copy - (char *)&reply->answer);
}

const char *cg_reply_add_text(struct cg_reply *reply, const char *text, size_t capacity) {
    char buffer[CG_LINKER_NAME_BYTES];
    struct cg_text kept = cg_text_in(buffer, capacity);
    cg_text_put(&kept, text ? text : "");
    return kept.length ? cg_reply_add(reply, buffer, kept.length + 1) : NULL;
}

/* A NUL follows its bytes, so every text in it ends. */
struct packet {
    char *bytes;
    size_t length;
    bool is_broken;
};

static void *list_at(struct packet *packet, const void *offset, size_t count, size_t item_bytes) {
    size_t at = (size_t)offset;
    packet->is_broken |= at < sizeof(struct cg_answer) || at > packet->length || at % ALIGNMENT ||
                         !count || count > (packet->length - at) / item_bytes;
    return packet->is_broken ? NULL : packet->bytes + at;
}

static void find_text(struct packet *packet, const char **text) {
    *text = *text ? list_at(packet, *text, 1, 1) : NULL;
}

static void find_names(struct packet *packet, struct cg_variable_names *names) {
    find_text(packet, &names->name);
    find_text(packet, &names->type);
    find_text(packet, &names->function);
}

static void find_terms(struct packet *packet, struct cg_formula *formula) {
    formula->terms = list_at(packet, formula->terms, formula->count, sizeof *formula->terms);
}

static void find_slots(struct packet *packet, struct cg_slots *table) {
    find_text(packet, &table->function);
    if (table->count)
        table->slots = list_at(packet, table->slots, table->count, sizeof *table->slots);
    for (size_t i = 0; i < table->count && !packet->is_broken; i++) {
        find_terms(packet, &table->slots[i].address);
        find_terms(packet, &table->slots[i].size);
        find_names(packet, &table->slots[i].names);
    }
}

static void find_arrays(struct packet *packet, struct cg_array_layouts *arrays) {
    if (arrays->count)
        arrays->all = list_at(packet, arrays->all, arrays->count, sizeof *arrays->all);
    for (size_t i = 0; i < arrays->count && !packet->is_broken; i++) {
        find_terms(packet, &arrays->all[i].object);
        find_terms(packet, &arrays->all[i].shape);
        find_names(packet, &arrays->all[i].names);
    }
}

static void find_frames(struct packet *packet, struct cg_answer *answer) {
    answer->frames = list_at(packet, answer->frames, answer->frame_count, sizeof *answer->frames);
    for (size_t i = 0; i < answer->frame_count && !packet->is_broken; i++) {
        find_text(packet, &answer->frames[i].name);
        find_text(packet, &answer->frames[i].file);
    }
}

struct cg_answer *cg_reply_keep(enum cg_question question, const void *bytes, size_t length) {
    struct packet packet = {cg_arena_copy_text(bytes, length), length, false};
    struct cg_answer *answer = (struct cg_answer *)packet.bytes;
    if (!answer || length < sizeof *answer)
        return NULL;
    answer->question = question;
    if (question == CG_ASK_FRAMES)
        find_frames(&packet, answer);
    else if (question == CG_ASK_SLOTS)
        find_slots(&packet, &answer->slots);
    else if (question <= CG_ASK_GLOBAL_IN_FULL)
        find_names(&packet, &answer->global.names);
    else if (question <= CG_ASK_FULL_NAME)
        find_text(&packet, &answer->name);
    else if (question <= CG_ASK_STATIC_ARRAYS)
        find_arrays(&packet, &answer->arrays);
    return packet.is_broken ? NULL : answer;
}
