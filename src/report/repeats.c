#include "report/repeats.h"

#include "base/arena.h"
#include "base/intern.h"
#include "report/as_json.h"
#include "report/history.h"
#include "report/json.h"
#include "report/output.h"

enum {
    BUCKET_BITS = 10,
    KNOWN_NOTE_BITS = 12,
    MAX_NOTES = 1000
};

/* Stacks that differ only in their callers, or in how a loop was unrolled, are one place. */
struct key {
    enum cg_problem problem;
    bool is_note;
    uint64_t place;
};

struct repeat {
    struct repeat *next;
    struct key key;
    const char *entry;
    cg_site site;
    cg_site allocated;
    enum cg_space space;
    uint64_t count;
};

static struct repeats {
    struct repeat *buckets[1 << BUCKET_BITS];
    size_t notes;
} * repeats;

static uint64_t forks; /* so that a child does not know its parent's notes */

static uint64_t place_of(cg_site site, const char *entry) {
    const struct cg_frame *frame = cg_stack_of(site, entry).frames[0];
    if (!frame->offset)
        return 0;
    return frame->file ? cg_hash_text(frame->line, frame->file)
                       : cg_hash_text(frame->offset, frame->module);
}

static struct key key_of(const struct cg_finding *finding) {
    /* Damage is found by whichever call comes next, so only the block tells one from another. */
    uint64_t block = cg_is_note(finding) ? 0 : place_of(finding->buffer.allocated, "cu");
    uint64_t call = finding->damage.first && block ? 0 : place_of(finding->at, finding->entry);
    return (struct key){finding->problem, cg_is_note(finding),
                        cg_hash_text(call * 31 + block, finding->buffer.name) +
                            (uint64_t)finding->error};
}

bool cg_repeats_is_first(const struct cg_finding *finding) {
    if (!repeats && !(repeats = cg_arena_alloc(sizeof *repeats)))
        return !cg_is_note(finding);
    struct key key = key_of(finding);
    struct repeat **bucket = &repeats->buckets[cg_hash_bits(key.place, BUCKET_BITS)];
    for (struct repeat *repeat = *bucket; repeat; repeat = repeat->next) {
        if (repeat->key.place == key.place && repeat->key.problem == key.problem &&
            repeat->key.is_note == key.is_note) {
            repeat->count++;
            return false;
        }
    }
    struct repeat *repeat = cg_arena_alloc(sizeof *repeat);
    if (repeat) {
        *repeat = (struct repeat){*bucket,
                                  key,
                                  finding->entry,
                                  finding->at,
                                  finding->buffer.allocated,
                                  finding->buffer.space,
                                  1};
        *bucket = repeat;
    }
    if (!key.is_note || key.problem == CG_CRASH || key.problem == CG_HANG ||
        repeats->notes++ < MAX_NOTES)
        return true;
    cg_count(CG_COUNT_OMITTED_NOTES);
    return false;
}

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

/* The hash covers all that a key or a suppression depends on. */
bool cg_repeats_is_known_note(const struct cg_finding *note) {
    static _Atomic uint64_t known[1 << KNOWN_NOTE_BITS];
    const uint64_t facts[] = {note->problem,           note->at,
                              note->buffer.allocated,  (uint64_t)note->error,
                              (uintptr_t)note->detail, (uintptr_t)note->buffer.name};
    uint64_t hash = mixed(1, forks << 1);
    for (size_t i = 0; i < CG_COUNT(facts); i++)
        hash = mixed(hash, facts[i]);
    for (size_t i = 0; i < note->related_count; i++)
        hash = mixed(mixed(hash, note->related[i].site), (uintptr_t)note->related[i].kernel);
    _Atomic uint64_t *slot = &known[cg_hash_bits(hash, KNOWN_NOTE_BITS)];
    return note->problem != CG_CRASH && (*slot == hash || atomic_exchange(slot, hash) == hash);
}

static void write_repeat(const struct repeat *repeat) {
    const char *kind = cg_kind_name(repeat->key.problem);
    const struct cg_stack stack = cg_stack_of(repeat->site, repeat->entry);
    const struct cg_frame *frame = stack.frames[0];
    if (frame->file)
        cg_output_line("the %s at %s:%u happened %lu times.", kind, cg_base_name(frame->file),
                       frame->line, repeat->count);
    else
        cg_output_line("a %s above happened %lu times.", kind, repeat->count);

    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "repeats");
    cg_json_string(&text, "kind", kind);
    cg_json_number(&text, "count", repeat->count);
    cg_record_stack(&text, "at", &stack, 1);
    cg_json_open(&text, "buffer", '{');
    cg_record_site(&text, "allocated", repeat->allocated, repeat->space, 1);
    cg_json_close(&text, '}');
    cg_record_end(&text);
    cg_output_records(&text);
}

void cg_repeats_write(void) {
    for (size_t i = 0; repeats && i < CG_COUNT(repeats->buckets); i++)
        for (const struct repeat *repeat = repeats->buckets[i]; repeat; repeat = repeat->next)
            if (repeat->count > 1 && !repeat->key.is_note)
                write_repeat(repeat);
}

void cg_repeats_after_fork(void) {
    repeats = NULL;
    forks++;
}
