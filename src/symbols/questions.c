/* Each question goes to the cache, and then to the helper. An answer about an address is kept
 * under its module. Those that copies need are also found by the address alone, until a library is
 * unloaded. */
#include "base/arena.h"
#include "os/mapping.h"
#include "os/module.h"
#include "symbols/answer_cache.h"
#include "symbols/helper.h"
#include "symbols/modules.h"
#include <string.h>

enum {
    SPARE_FRAMES = 256,
    RECENT_BITS = 10,
    NEIGHBOURHOOD_BITS = 16
};

/* A topic of the cache is a question, added to a module's record or to NULL. This is one more. */
static const enum cg_question BARE_FRAME = CG_QUESTION_COUNT;

static uint64_t topic_in(const struct cg_known_module *module, enum cg_question question) {
    return (uintptr_t)module + question;
}

static struct cg_answer *ask(enum cg_question question, const struct cg_known_module *module,
                             uintptr_t address) {
    struct cg_subject subject = module->subject;
    subject.address = address - module->bias;
    return cg_helper_ask(question, &subject, module->real_path);
}

static struct cg_answer *ask_frames(const struct cg_known_module *module, uintptr_t address) {
    struct cg_answer *answer = ask(CG_ASK_FRAMES, module, address);
    for (size_t i = 0; answer && i < answer->frame_count; i++)
        answer->frames[i].module = module->shown_path;
    if (answer && !answer->frames->name && !module->subject.is_executable &&
        cg_ends_with(module->real_path, CG_DELETED_MARK))
        cg_helper_note_gap("a library was deleted or rebuilt while it was loaded");
    return cg_answer_put(topic_in(module, CG_ASK_FRAMES), address, answer);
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
    const struct cg_answer *answer = cg_answer_get(topic_in(module, CG_ASK_FRAMES), address);
    if (!answer && module)
        answer = ask_frames(module, address);
    *frames = answer ? answer->frames : bare_frame(module, address);
    return answer ? answer->frame_count : 1;
}

static struct cg_answer *ask_slots(const struct cg_known_module *module, uintptr_t instruction) {
    struct cg_answer *answer = ask(CG_ASK_SLOTS, module, instruction);
    if (!answer) /* an empty table spares every later copy the attempt */
        answer = cg_arena_alloc(sizeof *answer);
    /* A copy never means a local of the runtime, even where a build of it describes them. */
    if (answer && cg_starts_with(cg_base_name(module->shown_path), "libcudart."))
        answer->slots.count = 0;
    return cg_answer_put(topic_in(module, CG_ASK_SLOTS), instruction, answer);
}

const struct cg_slots *cg_symbols_slots(uintptr_t instruction) {
    static const struct cg_slots no_slots;
    unsigned generation = cg_modules_generation();
    struct cg_answer *answer = cg_answer_get(CG_ASK_SLOTS, instruction);
    if (CG_LIKELY(answer && answer->generation == generation))
        return &answer->slots;
    const struct cg_known_module *module = cg_known_module(instruction);
    answer = module ? cg_answer_get(topic_in(module, CG_ASK_SLOTS), instruction) : NULL;
    if (!answer && (!module || !(answer = ask_slots(module, instruction))))
        return &no_slots;
    answer->generation = generation;
    cg_answer_put(CG_ASK_SLOTS, instruction, answer);
    return &answer->slots;
}

static bool holds(const struct cg_answer *answer, uintptr_t address, bool in_full) {
    return address >= answer->global.start && address < answer->global.end &&
           (answer->question == CG_ASK_GLOBAL_IN_FULL || !in_full);
}

/* A module's answers form a list, newest first. One that a rival thread hides is asked again. */
static struct cg_answer *learn_global(const struct cg_known_module *module, uintptr_t address,
                                      bool in_full) {
    if (!module)
        return NULL;
    struct cg_answer *newest = cg_answer_get(topic_in(module, CG_ASK_GLOBAL), 0);
    for (struct cg_answer *old = newest; old; old = old->next)
        if (holds(old, address, in_full))
            return old;

    struct cg_answer *answer =
        ask(in_full ? CG_ASK_GLOBAL_IN_FULL : CG_ASK_GLOBAL, module, address);
    if (!answer)
        return NULL;
    answer->global.start += module->bias;
    answer->global.end += module->bias;
    answer->next = newest;
    return holds(answer, address, in_full)
               ? cg_answer_put(topic_in(module, CG_ASK_GLOBAL), 0, answer)
               : NULL;
}

const struct cg_global *cg_symbols_global(uintptr_t address, bool in_full) {
    /* By address for small objects, and by neighbourhood for copies that wander over a large one.
     * The cache would keep every address that they ever started at. */
    static struct cg_answer *_Atomic recent[1 << RECENT_BITS];
    struct cg_answer *_Atomic *places[] = {
        &recent[cg_hash_bits(address, RECENT_BITS)],
        &recent[cg_hash_bits(address >> NEIGHBOURHOOD_BITS, RECENT_BITS)],
    };
    unsigned generation = cg_modules_generation();
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        const struct cg_answer *answer = *places[i];
        if (answer && answer->generation == generation && holds(answer, address, in_full))
            return &answer->global;
    }
    struct cg_answer *answer = learn_global(cg_known_module(address), address, in_full);
    if (!answer)
        return NULL;
    answer->generation = generation;
    for (size_t i = 0; i < CG_COUNT(places); i++)
        *places[i] = answer;
    return &answer->global;
}

bool cg_symbols_thread_local(uintptr_t in_module, size_t offset, struct cg_global *variable) {
    const struct cg_known_module *module = cg_known_module(in_module);
    uintptr_t base = module ? module->bias + CG_THREAD_LOCAL_BASE : 0;
    const struct cg_answer *answer = learn_global(module, base + offset, false);
    if (!answer)
        return false;
    *variable = answer->global;
    variable->start -= base;
    variable->end -= base;
    return variable->is_object;
}

static const struct cg_array_layouts *
find_arrays(enum cg_question question, const struct cg_known_module *module, uintptr_t address) {
    static const struct cg_array_layouts none;
    const struct cg_answer *answer = cg_answer_get(topic_in(module, question), address);
    if (!answer && module)
        answer = cg_answer_put(topic_in(module, question), address, ask(question, module, address));
    return answer ? &answer->arrays : &none;
}

const struct cg_array_layouts *cg_symbols_arrays_in_frame(uintptr_t instruction) {
    return find_arrays(CG_ASK_ARRAYS, cg_known_module(instruction), instruction);
}

const struct cg_array_layouts *cg_symbols_static_arrays(uintptr_t in_module, uint64_t page) {
    const struct cg_known_module *module = cg_known_module(in_module);
    return find_arrays(CG_ASK_STATIC_ARRAYS, module, module ? module->bias + page : 0);
}

static bool find_instruction(enum cg_question question, uintptr_t address,
                             struct cg_instruction *instruction) {
    const struct cg_known_module *module = cg_known_module(address);
    const struct cg_answer *answer = cg_answer_get(topic_in(module, question), address);
    if (!answer && module)
        answer = cg_answer_put(topic_in(module, question), address, ask(question, module, address));
    if (answer)
        *instruction = answer->instruction;
    return answer && instruction->length;
}

bool cg_instruction_at(uintptr_t pc, struct cg_instruction *instruction) {
    return find_instruction(CG_ASK_INSTRUCTION, pc, instruction);
}

bool cg_instruction_before(uintptr_t pc, struct cg_instruction *instruction) {
    return find_instruction(CG_ASK_INSTRUCTION_ENDING, pc - 1, instruction);
}

const char *cg_symbols_demangle(const char *name, bool with_parameters) {
    if (!name || !cg_starts_with(name, "_Z"))
        return name;
    enum cg_question question = with_parameters ? CG_ASK_FULL_NAME : CG_ASK_SHORT_NAME;
    uint64_t key = cg_answer_key(1, name, strlen(name));
    const struct cg_answer *answer = cg_answer_get(question, key);
    if (!answer)
        answer =
            cg_answer_put(question, key, cg_helper_ask(question, &(struct cg_subject){0}, name));
    return answer && answer->name ? answer->name : name;
}
