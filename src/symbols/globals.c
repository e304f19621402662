#include "base/arena.h"
#include "symbols/helper.h"
#include "symbols/modules.h"
#include "symbols/variables.h"
#include <errno.h>
#include <stdatomic.h>

enum {
    RECENT_BITS = 10,
    NEIGHBOURHOOD_BITS = 16
};

/* Only the generation changes once it is listed, so readers need no lock. */
struct answer {
    struct answer *next;
    _Atomic unsigned generation;
    const struct cg_known_module *module;
    uintptr_t bias;
    bool is_full;
    struct cg_global global;
};

static struct answer *_Atomic answers;
/* By address for small objects, and by neighbourhood for copies that wander over a large one. */
static struct answer *_Atomic recent[1 << RECENT_BITS];

static bool holds(const struct answer *answer, uintptr_t address, bool in_full) {
    return address >= answer->global.start && address < answer->global.end &&
           (answer->is_full || !in_full);
}

static bool read_answer(struct cg_message *reply, struct answer *answer) {
    struct cg_global *global = &answer->global;
    global->start = answer->bias + cg_message_number(reply);
    global->end = answer->bias + cg_message_number(reply);
    global->is_object = cg_message_number(reply);
    global->is_constant = cg_message_number(reply);
    global->is_open_ended = cg_message_number(reply);
    global->starts_region = cg_message_number(reply);
    global->names = cg_helper_keep_names(reply);
    return !reply->is_broken;
}

static struct answer *ask(const struct cg_known_module *module, uintptr_t bias, uintptr_t address,
                          bool in_full) {
    struct cg_message *request = cg_helper_begin(CG_REQUEST_GLOBAL);
    if (!request)
        return NULL;
    cg_message_put_module(request, &module->identity);
    cg_message_put_number(request, address - bias);
    cg_message_put_number(request, in_full);
    struct cg_message *reply = cg_helper_ask();
    struct answer fresh = {.module = module, .bias = bias, .is_full = in_full};
    bool is_sound = reply && read_answer(reply, &fresh) && holds(&fresh, address, in_full);
    cg_helper_end();

    struct answer *answer = is_sound ? cg_arena_alloc(sizeof *answer) : NULL;
    if (!answer)
        return NULL;
    *answer = fresh;
    answer->generation = cg_modules_generation();
    while (!atomic_compare_exchange_weak(&answers, &answer->next, answer))
        ;
    return answer;
}

static struct answer *learn(uintptr_t address, bool in_full, unsigned generation) {
    struct cg_module loaded;
    if (!cg_module_of(address, &loaded))
        return NULL;
    const struct cg_known_module *module = cg_known_module(&loaded);
    for (struct answer *old = answers; old; old = old->next)
        if (old->module == module && old->bias == loaded.bias && holds(old, address, in_full)) {
            old->generation = generation;
            return old;
        }
    return module ? ask(module, loaded.bias, address, in_full) : NULL;
}

const struct cg_global *cg_symbols_global(uintptr_t address, bool in_full) {
    struct answer *_Atomic *places[] = {
        &recent[cg_hash_bits(address, RECENT_BITS)],
        &recent[cg_hash_bits(address >> NEIGHBOURHOOD_BITS, RECENT_BITS)],
    };
    unsigned generation = cg_modules_generation();
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        const struct answer *answer = *places[i];
        if (answer && answer->generation == generation && holds(answer, address, in_full))
            return &answer->global;
    }
    int saved = errno;
    struct answer *answer = learn(address, in_full, generation);
    errno = saved;
    if (!answer)
        return NULL;
    for (size_t i = 0; i < CG_COUNT(places); i++)
        *places[i] = answer;
    return &answer->global;
}
