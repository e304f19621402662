/* Any packet, read as a request or as a reply, is whole or rejected, and is never read past. */
#include "replies.h"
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
