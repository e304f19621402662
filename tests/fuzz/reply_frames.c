#include "replies.h"
#include "symbols/frames.c" // NOLINT(bugprone-suspicious-include): see replies.h
#include "target.h"

void check_frames_reply(struct cg_message *reply) {
    const struct answer *answer = read_answer(reply, NULL, 0);
    if (!answer)
        return;
    HOLDS(!reply->is_broken && answer->count && answer->count <= CG_MAX_INLINED_FRAMES);
    HOLDS(!answer->frames[answer->count - 1].is_inlined);
}
