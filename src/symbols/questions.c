/* Each question goes to the cache, and then to the helper. An answer about an address is kept
 * under its module. Those that copies need are also found by the address alone, until a library is
 * unloaded. */
#include "base/arena.h"
#include "os/mapping.h"
#include "os/module.h"
#include "symbols/answer_cache.h"
#include "symbols/helper.h"
#include "symbols/modules.h"
#include "symbols/replies.h"
#include <string.h>

enum {
    SPARE_FRAMES = 256,
    RECENT_BITS = 10,
    NEIGHBOURHOOD_BITS = 16
};

/* Added to a module's record, or to NULL, each gives a topic of the cache. */
enum topic {
    FRAMES,
    BARE_FRAME,
    SLOTS,
    GLOBALS,
    SHORT_NAME,
    FULL_NAME
};

/* In both, only the generation changes once others can see it. */
struct slots_answer {
    _Atomic unsigned generation;
    struct cg_slots table;
};

struct global_answer {
    struct global_answer *next;
    _Atomic unsigned generation;
    bool is_full;
    struct cg_global global;
};

static uint64_t topic_in(const struct cg_known_module *module, enum topic topic) {
    return (uintptr_t)module + topic;
}

/* A reply is followed by cg_helper_end. */
static struct cg_message *ask(enum cg_request_type type, const struct cg_known_module *module,
                              uintptr_t address) {
    struct cg_message *request = cg_helper_begin(type);
    if (!request)
        return NULL;
    cg_message_put_module(request, &module->identity);
    cg_message_put_number(request, address - module->bias);
    return cg_helper_ask();
}

static struct cg_frame *ask_frames(const struct cg_known_module *module, uintptr_t address) {
    struct cg_message *reply = ask(CG_REQUEST_FRAMES, module, address);
    if (!reply)
        return NULL;
    struct cg_frame *frames = cg_read_frames(reply, module->shown_path, address - module->bias);
    cg_helper_end();
    if (frames && !frames->name && !module->identity.is_executable &&
        cg_ends_with(module->identity.path, CG_DELETED_MARK))
        cg_helper_note_gap("a library was deleted or rebuilt while it was loaded");
    return cg_answer_put(topic_in(module, FRAMES), address, frames);
}

/* Stands in until the helper can be reached. Without memory, it lasts for one report. */
static const struct cg_frame *bare_frame(const struct cg_known_module *module, uintptr_t address) {
    static struct cg_frame spares[SPARE_FRAMES];
    static _Atomic unsigned taken;
    struct cg_frame *frame = cg_answer_get(topic_in(module, BARE_FRAME), address);
    if (frame)
        return frame;
    struct cg_frame *lasting = cg_arena_alloc(sizeof *lasting);
    frame = lasting ? lasting : &spares[taken++ % SPARE_FRAMES];
    *frame = module
                 ? (struct cg_frame){.module = module->shown_path, .offset = address - module->bias}
                 : (struct cg_frame){.offset = address};
    cg_answer_put(topic_in(module, BARE_FRAME), address, lasting);
    return frame;
}

size_t cg_symbols_frames(uintptr_t return_address, const struct cg_frame **frames) {
    uintptr_t address = return_address - 1;
    const struct cg_known_module *module = cg_known_module(address);
    *frames = cg_answer_get(topic_in(module, FRAMES), address);
    if (!*frames && module)
        *frames = ask_frames(module, address);
    if (!*frames)
        *frames = bare_frame(module, address);
    size_t count = 1;
    while ((*frames)[count - 1].is_inlined)
        count++;
    return count;
}

static struct slots_answer *ask_slots(const struct cg_known_module *module, uintptr_t instruction) {
    struct slots_answer *answer = cg_arena_alloc(sizeof *answer);
    struct cg_message *reply = answer ? ask(CG_REQUEST_SLOTS, module, instruction) : NULL;
    if (reply) {
        cg_read_slots(reply, &answer->table);
        cg_helper_end();
        /* A copy never means a local of the runtime, even where a build of it describes them. */
        if (cg_starts_with(cg_base_name(module->shown_path), "libcudart."))
            answer->table.count = 0;
    }
    return cg_answer_put(topic_in(module, SLOTS), instruction, answer);
}

const struct cg_slots *cg_symbols_slots(uintptr_t instruction) {
    static const struct cg_slots no_slots;
    unsigned generation = cg_modules_generation();
    struct slots_answer *answer = cg_answer_get(SLOTS, instruction);
    if (CG_LIKELY(answer && answer->generation == generation))
        return &answer->table;
    const struct cg_known_module *module = cg_known_module(instruction);
    answer = module ? cg_answer_get(topic_in(module, SLOTS), instruction) : NULL;
    if (!answer && (!module || !(answer = ask_slots(module, instruction))))
        return &no_slots;
    answer->generation = generation;
    cg_answer_put(SLOTS, instruction, answer);
    return &answer->table;
}

static bool holds(const struct global_answer *answer, uintptr_t address, bool in_full) {
    return address >= answer->global.start && address < answer->global.end &&
           (answer->is_full || !in_full);
}

/* A module's answers form a list, newest first. One that a rival thread hides is asked again. */
static struct global_answer *learn_global(uintptr_t address, bool in_full) {
    const struct cg_known_module *module = cg_known_module(address);
    if (!module)
        return NULL;
    struct global_answer fresh = {cg_answer_get(topic_in(module, GLOBALS), 0), .is_full = in_full};
    for (struct global_answer *old = fresh.next; old; old = old->next)
        if (holds(old, address, in_full))
            return old;

    struct cg_message *reply =
        ask(in_full ? CG_REQUEST_GLOBAL_IN_FULL : CG_REQUEST_GLOBAL, module, address);
    if (!reply)
        return NULL;
    bool is_sound =
        cg_read_global(reply, module->bias, &fresh.global) && holds(&fresh, address, in_full);
    cg_helper_end();
    struct global_answer *answer = is_sound ? cg_arena_alloc(sizeof *answer) : NULL;
    if (answer)
        *answer = fresh;
    return cg_answer_put(topic_in(module, GLOBALS), 0, answer);
}

const struct cg_global *cg_symbols_global(uintptr_t address, bool in_full) {
    /* By address for small objects, and by neighbourhood for copies that wander over a large one.
     * The cache would keep every address that they ever started at. */
    static struct global_answer *_Atomic recent[1 << RECENT_BITS];
    struct global_answer *_Atomic *places[] = {
        &recent[cg_hash_bits(address, RECENT_BITS)],
        &recent[cg_hash_bits(address >> NEIGHBOURHOOD_BITS, RECENT_BITS)],
    };
    unsigned generation = cg_modules_generation();
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        const struct global_answer *answer = *places[i];
        if (answer && answer->generation == generation && holds(answer, address, in_full))
            return &answer->global;
    }
    struct global_answer *answer = learn_global(address, in_full);
    if (!answer)
        return NULL;
    answer->generation = generation;
    for (size_t i = 0; i < CG_COUNT(places); i++)
        *places[i] = answer;
    return &answer->global;
}

const char *cg_symbols_demangle(const char *name, bool with_parameters) {
    if (!name || !cg_starts_with(name, "_Z") || strlen(name) >= CG_LINKER_NAME_BYTES)
        return name;
    enum topic topic = with_parameters ? FULL_NAME : SHORT_NAME;
    uint64_t key = cg_answer_key(1, name, strlen(name));
    const char *readable = cg_answer_get(topic, key);
    struct cg_message *request = readable ? NULL : cg_helper_begin(CG_REQUEST_DEMANGLE);
    if (request) {
        cg_message_put_text(request, name);
        cg_message_put_number(request, with_parameters);
    }
    struct cg_message *reply = request ? cg_helper_ask() : NULL;
    if (reply) {
        readable = cg_answer_put(topic, key, (char *)cg_read_text(reply));
        cg_helper_end();
    }
    return readable ? readable : name;
}
