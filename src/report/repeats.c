#include "report/repeats.h"

#include "base/map.h"
#include "report/history.h"
#include "report/output/as_json.h"
#include "report/output/output.h"
#include "report/site_stack.h"
#include "report/wording/notices.h"
#include "report/wording/wording.h"

enum {
    KNOWN_NOTE_BITS = 12,
    MAX_NOTES = 1000
};

struct repeat {
    struct cg_map_node node;
    struct repeat *next; /* among findings */
    struct repeat *same; /* counts in this one's stead */
    struct cg_finding *first;
    uint64_t count;
    const char *label; /* of the latest */
};

static struct cg_map places;
static struct repeat *findings;
static size_t notes;
static uint64_t forks; /* in every key, so that a child knows nothing of its parent's */

static uint64_t hash_of(const uint64_t *facts, size_t count) {
    uint64_t hash = cg_hash_more(1, forks << 1);
    for (size_t i = 0; i < count; i++)
        hash = cg_hash_more(hash, facts[i]);
    return hash;
}

static uintptr_t key_of(const struct cg_finding *finding) {
    const uint64_t facts[] = {finding->problem, cg_is_note(finding), cg_finding_bug(finding).place};
    return hash_of(facts, CG_COUNT(facts)) | 1;
}

/* Once a heap site is busy its blocks have no callers, and the same bug would look new. */
static uintptr_t key_without_callers(const struct cg_finding *finding) {
    const uintptr_t *addresses = NULL;
    if (!cg_site_frames(finding->buffer.allocated, &addresses))
        return key_of(finding);
    struct cg_finding cut = *finding;
    cut.buffer.allocated = cg_site_of_pc(addresses[0]);
    return key_of(&cut);
}

static void note_alias(void *record, void *repeat) {
    ((struct repeat *)record)->same = repeat;
}

static void note_first(void *record, void *finding) {
    struct repeat *repeat = record;
    repeat->first = cg_is_note(finding) ? NULL : cg_arena_alloc(sizeof *repeat->first);
    if (!repeat->first)
        return;
    *repeat->first = *(const struct cg_finding *)finding;
    repeat->next = findings;
    findings = repeat;
}

/* Written at once, with a count of 1 that adds nothing to the total at the end. */
static void tell_of_new_label(const struct cg_finding *finding) {
    struct cg_text text = cg_output_buffer();
    cg_repeats_as_json(&text, finding, 1);
    cg_output_records(&text);
    text = cg_output_buffer();
    cg_word_repeat(&text, finding);
    cg_output_text(&text);
}

bool cg_repeats_is_first(const struct cg_finding *finding) {
    struct repeat *repeat =
        cg_map_obtain(&places, key_of(finding), sizeof *repeat, note_first, (void *)finding);
    repeat = repeat && repeat->same ? repeat->same : repeat;
    if (repeat && repeat->count && repeat->first && finding->label &&
        finding->label != repeat->label)
        tell_of_new_label(finding);
    if (repeat)
        repeat->label = finding->label;
    if (repeat && repeat->count++)
        return false;
    if (finding->buffer.space == CG_SPACE_HEAP)
        cg_map_obtain(&places, key_without_callers(finding), sizeof *repeat, note_alias, repeat);
    if (!cg_is_brief(finding) || finding->problem == CG_HANG || notes++ < MAX_NOTES)
        return true;
    cg_count(CG_COUNT_OMITTED_NOTES);
    return false;
}

/* The hash covers all that a key or a suppression depends on. */
bool cg_repeats_is_known_note(const struct cg_finding *note) {
    static _Atomic uint64_t known[1 << KNOWN_NOTE_BITS];
    const uint64_t facts[] = {note->problem,           note->at,
                              note->buffer.allocated,  (uint64_t)note->error,
                              (uintptr_t)note->detail, (uintptr_t)note->buffer.name};
    uint64_t hash = hash_of(facts, CG_COUNT(facts));
    for (size_t i = 0; i < note->related_count; i++)
        hash = cg_hash_more(cg_hash_more(hash, note->related[i].site),
                            (uintptr_t)note->related[i].kernel);
    _Atomic uint64_t *slot = &known[cg_hash_bits(hash, KNOWN_NOTE_BITS)];
    return note->problem != CG_CRASH && (*slot == hash || atomic_exchange(slot, hash) == hash);
}

static void write_repeat(struct repeat *repeat) {
    const char *kind = cg_kind_names[repeat->first->problem];
    const struct cg_frame *frame = cg_stack_of(repeat->first->at, repeat->first->entry).frames[0];
    if (frame->file)
        cg_output_line(CG_REPEATED_AT, kind, cg_base_name(frame->file), frame->line, repeat->count);
    else
        cg_output_line(CG_REPEATED_ABOVE, kind, repeat->count);
    struct cg_text text = cg_output_buffer();
    cg_repeats_as_json(&text, repeat->first, repeat->count);
    cg_output_records(&text);
    repeat->count = 1; /* after a failed exec, only further ones are to be told */
}

void cg_repeats_write(void) {
    for (struct repeat *repeat = findings; repeat; repeat = repeat->next)
        if (repeat->count > 1)
            write_repeat(repeat);
}

void cg_repeats_after_fork(void) {
    findings = NULL;
    notes = 0;
    forks++;
}
