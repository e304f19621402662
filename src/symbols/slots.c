#include "base/arena.h"
#include "base/text.h"
#include "symbols/helper.h"
#include "symbols/modules.h"
#include "symbols/variables.h"
#include <errno.h>
#include <stdatomic.h>

enum {
    BUCKET_BITS = 12
};

/* Only the generation changes once it is listed, so readers need no lock. */
struct answer {
    struct answer *next;
    uintptr_t instruction;
    _Atomic unsigned generation;
    const struct cg_known_module *module;
    uintptr_t bias;
    struct cg_slots table;
};

static struct answer *_Atomic buckets[1 << BUCKET_BITS];
static const struct cg_slots no_slots;

static bool read_formula(struct cg_message *reply, struct cg_formula *formula) {
    uint64_t count = cg_message_number(reply);
    struct cg_term *terms =
        count && count <= CG_MAX_TERMS ? cg_arena_alloc(count * sizeof *terms) : NULL;
    for (size_t i = 0; terms && i < count; i++)
        terms[i] = cg_message_term(reply);
    *formula = (struct cg_formula){terms, count};
    return terms;
}

/* A table with a slot missing could condemn a sound copy, so it is all or nothing. */
static void read_table(struct cg_message *reply, struct cg_slots *table) {
    table->function = cg_helper_keep_text(reply);
    table->has_exact_scopes = cg_message_number(reply);
    table->unplaced_bytes = cg_message_number(reply);
    uint64_t count = cg_message_number(reply);
    struct cg_slot *slots =
        count && count < CG_MESSAGE_BYTES ? cg_arena_alloc(count * sizeof *slots) : NULL;
    if (!slots)
        return;
    for (struct cg_slot *slot = slots; slot < slots + count; slot++) {
        if (!read_formula(reply, &slot->address) || !read_formula(reply, &slot->size))
            return;
        slot->tenure = cg_message_number(reply);
        slot->names = cg_helper_keep_names(reply);
    }
    table->slots = slots;
    table->count = reply->is_broken ? 0 : count;
}

static void ask(struct answer *answer) {
    struct cg_message *request = cg_helper_begin(CG_REQUEST_SLOTS);
    if (!request)
        return;
    cg_message_put_module(request, &answer->module->identity);
    cg_message_put_number(request, answer->instruction - answer->bias);
    struct cg_message *reply = cg_helper_ask();
    if (reply)
        read_table(reply, &answer->table);
    cg_helper_end();
    /* A copy never means a local of the runtime, even where a build of it describes them. */
    if (cg_starts_with(cg_base_name(answer->module->shown_path), "libcudart."))
        answer->table.count = 0;
}

static const struct cg_slots *learn(struct answer *_Atomic *bucket, uintptr_t instruction,
                                    unsigned generation) {
    struct cg_module loaded;
    const struct cg_known_module *module =
        cg_module_of(instruction, &loaded) ? cg_known_module(&loaded) : NULL;
    if (!module)
        return &no_slots;
    for (struct answer *old = *bucket; old; old = old->next)
        if (old->instruction == instruction && old->module == module && old->bias == loaded.bias) {
            old->generation = generation;
            return &old->table;
        }

    struct answer *answer = cg_arena_alloc(sizeof *answer);
    if (!answer)
        return &no_slots;
    *answer = (struct answer){NULL, instruction, generation, module, loaded.bias, no_slots};
    ask(answer);
    while (!atomic_compare_exchange_weak(bucket, &answer->next, answer))
        ;
    return &answer->table;
}

const struct cg_slots *cg_symbols_slots(uintptr_t instruction) {
    struct answer *_Atomic *bucket = &buckets[cg_hash_bits(instruction, BUCKET_BITS)];
    unsigned generation = cg_modules_generation();
    for (const struct answer *answer = *bucket; answer; answer = answer->next)
        if (answer->instruction == instruction && answer->generation == generation)
            return &answer->table;
    int saved = errno;
    const struct cg_slots *table = learn(bucket, instruction, generation);
    errno = saved;
    return table;
}
