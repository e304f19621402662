/* Any packet, read as a request or as a reply, is whole or rejected, and is never read past. */
#include "symbols/replies.h"
#include "target.h"
#include <string.h>

static struct cg_message message, copy;

/* What was read, written again, is the same bytes. The last field is a truth value. */
static void check_request(struct cg_message *request) {
    size_t start = request->read_position;
    struct cg_module_identity module = cg_message_module(request);
    if (request->is_broken) {
        HOLDS(!module.build_id_bytes);
        return;
    }
    cg_message_start(&copy, CG_REQUEST_FRAMES);
    cg_message_put_module(&copy, &module);
    HOLDS(copy.length == request->read_position);
    HOLDS(!memcmp(copy.bytes + start, request->bytes + start,
                  copy.length - start - sizeof(uint64_t)));
}

static void check_frames_reply(struct cg_message *reply) {
    const struct cg_frame *frames = cg_read_frames(reply, NULL, 0);
    for (size_t i = 0; frames && frames[i].is_inlined; i++)
        HOLDS(i + 1 < CG_MAX_INLINED_FRAMES);
    HOLDS(!frames || !reply->is_broken);
}

static bool is_whole(struct cg_formula formula) {
    return formula.terms && formula.count && formula.count <= CG_MAX_TERMS;
}

static void check_slots_reply(struct cg_message *reply) {
    struct cg_slots table = {0};
    cg_read_slots(reply, &table);
    HOLDS(!reply->is_broken || !table.count);
    for (size_t i = 0; i < table.count; i++)
        HOLDS(is_whole(table.slots[i].address) && is_whole(table.slots[i].size));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    void (*const checks[])(struct cg_message *) = {check_request, check_frames_reply,
                                                   check_slots_reply};
    memcpy(message.bytes, bytes, cg_min(count, sizeof message.bytes));
    for (size_t i = 0; i < CG_COUNT(checks) && cg_message_open(&message, count); i++) {
        checks[i](&message);
        HOLDS(message.read_position <= message.length);
    }
    release_arena();
    return 0;
}
