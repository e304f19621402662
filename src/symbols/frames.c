#include "base/arena.h"
#include "base/mapped_path.h"
#include "symbols/helper.h"
#include "symbols/modules.h"
#include "symbols/symbols.h"
#include <errno.h>
#include <stdatomic.h>

enum {
    BUCKET_BITS = 12,
    SPARE_FRAMES = 256
};

/* Never changed once listed, so readers need no lock. A newer answer hides an older one. */
struct answer {
    struct answer *next;
    const struct cg_known_module *module;
    uintptr_t offset;
    bool is_from_helper;
    size_t count;
    struct cg_frame frames[];
};

static struct answer *_Atomic buckets[1 << BUCKET_BITS];

static struct answer *_Atomic *bucket_of(const struct cg_known_module *module, uintptr_t offset) {
    return &buckets[cg_hash_bits((uintptr_t)module + offset, BUCKET_BITS)];
}

static const struct answer *recall(const struct cg_known_module *module, uintptr_t offset) {
    const struct answer *answer = *bucket_of(module, offset);
    while (answer && (answer->module != module || answer->offset != offset))
        answer = answer->next;
    return answer;
}

static const struct answer *remember(struct answer *answer) {
    while (answer && !atomic_compare_exchange_weak(bucket_of(answer->module, answer->offset),
                                                   &answer->next, answer))
        ;
    return answer;
}

static struct answer *new_answer(const struct cg_known_module *module, uintptr_t offset,
                                 size_t count) {
    struct answer *answer = cg_arena_alloc(sizeof *answer + count * sizeof answer->frames[0]);
    if (!answer)
        return NULL;
    *answer = (struct answer){.module = module, .offset = offset, .count = count};
    for (size_t i = 0; i < count; i++)
        answer->frames[i] = (struct cg_frame){.module = module ? module->shown_path : NULL,
                                              .offset = offset,
                                              .is_inlined = i + 1 < count};
    return answer;
}

static struct answer *read_answer(struct cg_message *reply, const struct cg_known_module *module,
                                  uintptr_t offset) {
    uint64_t count = cg_message_number(reply);
    if (count == 0 || count > CG_MAX_INLINED_FRAMES)
        return NULL;
    struct answer *answer = new_answer(module, offset, count);
    if (!answer)
        return NULL;
    answer->is_from_helper = true;
    for (struct cg_frame *frame = answer->frames; frame < answer->frames + count; frame++) {
        frame->name = cg_helper_keep_text(reply);
        frame->file = cg_helper_keep_text(reply);
        frame->line = (unsigned)cg_message_number(reply);
    }
    return reply->is_broken ? NULL : answer;
}

static const struct answer *ask(const struct cg_known_module *module, uintptr_t offset) {
    struct cg_message *request = cg_helper_begin(CG_REQUEST_FRAMES);
    if (!request)
        return NULL;
    cg_message_put_module(request, &module->identity);
    cg_message_put_number(request, offset);
    struct cg_message *reply = cg_helper_ask();
    struct answer *answer = reply ? read_answer(reply, module, offset) : NULL;
    cg_helper_end();
    if (answer && !answer->frames->name && !module->identity.is_executable &&
        cg_ends_with(module->identity.path, CG_DELETED_MARK))
        cg_helper_note_gap("a library was deleted or rebuilt while it was loaded");
    return remember(answer);
}

/* An answer made without the helper is kept, but gives way once the helper can be reached. */
static const struct answer *answer_for(const struct cg_known_module *module, uintptr_t offset) {
    const struct answer *known = recall(module, offset);
    if (known && known->is_from_helper)
        return known;
    const struct answer *fresh = module ? ask(module, offset) : NULL;
    if (fresh)
        return fresh;
    return known ? known : remember(new_answer(module, offset, 1));
}

/* For when memory has run out: lasts long enough for one report. */
static const struct cg_frame *spare_frame(const char *module, uintptr_t offset) {
    static struct cg_frame spares[SPARE_FRAMES];
    static _Atomic unsigned taken;
    struct cg_frame *frame = &spares[taken++ % SPARE_FRAMES];
    *frame = (struct cg_frame){.module = module, .offset = offset};
    return frame;
}

size_t cg_symbols_frames(uintptr_t return_address, const struct cg_frame **frames) {
    int saved = errno;
    uintptr_t address = return_address - 1;
    struct cg_module loaded;
    const struct cg_known_module *module =
        cg_module_of(address, &loaded) ? cg_known_module(&loaded) : NULL;
    uintptr_t offset = module ? address - loaded.bias : address;
    const struct answer *answer = answer_for(module, offset);
    *frames = answer ? answer->frames : spare_frame(module ? module->shown_path : NULL, offset);
    errno = saved;
    return answer ? answer->count : 1;
}
