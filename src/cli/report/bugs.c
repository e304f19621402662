#include "cli/report/bugs.h"

#include "cli/report/scratch.h"
#include <string.h>

struct cg_stack cg_logged_stack(const json_t *frames) {
    struct cg_stack stack = {.count = cg_min(json_array_size(frames), CG_STACK_FRAMES)};
    struct cg_frame *read = cg_scratch_zeroed((stack.count + 1) * sizeof *read);
    stack.frames[0] = read;
    for (size_t i = 0; i < stack.count; i++) {
        read[i] = cg_field_as_frame(json_array_get(frames, i));
        stack.frames[i] = &read[i];
    }
    return stack;
}

struct cg_bug cg_logged_bug(const json_t *record) {
    const json_t *buffer = json_object_get(record, "buffer");
    const struct cg_stack at = cg_logged_stack(json_object_get(record, "at"));
    const struct cg_stack allocated = cg_logged_stack(json_object_get(buffer, "allocated"));
    return cg_bug_of(&(struct cg_bug_facts){.kind = cg_field_text(record, "kind"),
                                            .variable = cg_field_text(buffer, "name"),
                                            .function = cg_field_text(buffer, "function"),
                                            .error_name = cg_field_text(record, "error_name"),
                                            .is_note = cg_field_is(record, "type", "note"),
                                            .is_damage = cg_finding_is_damage(record),
                                            .at = &at,
                                            .allocated = &allocated});
}

static int64_t sum_of_lines(const struct cg_trail *trail) {
    int64_t sum = 0;
    for (size_t i = 0; i < trail->count; i++)
        sum += trail->frames[i]->file ? trail->frames[i]->line : (uint32_t)trail->frames[i]->offset;
    return sum;
}

static void give_ids(struct cg_entry *entries, size_t count) {
    for (struct cg_entry *entry = entries; entry < entries + count; entry++) {
        const struct cg_bug bug = cg_logged_bug(entry->record);
        entry->family = bug.id;
        entry->position = sum_of_lines(&bug.access) + sum_of_lines(&bug.allocation);
    }
    for (struct cg_entry *entry = entries; entry < entries + count; entry++) {
        size_t above = 0;
        for (const struct cg_entry *other = entries; other < entries + count; other++)
            above += (other->position < entry->position ||
                      (other->position == entry->position && other < entry)) &&
                     strcmp(other->family.text, entry->family.text) == 0;
        struct cg_text id = cg_text_in(entry->id, sizeof entry->id);
        cg_text_format(&id, above ? "%s-%zu" : "%s", entry->family.text, above + 1);
    }
}

static struct cg_trail trail_of(const json_t *frames) {
    const struct cg_stack stack = cg_logged_stack(frames);
    return cg_trail_of(&stack);
}

static const char *path_to(const char *inner, const struct cg_frame *frame) {
    return cg_scratch("%s\n%s:%u", inner, frame->file ? frame->file : "", frame->line);
}

/* Files under each run of innermost frames the lines that call it, and their files. */
static void note_callers(json_t *callers, const json_t *frames) {
    const struct cg_trail trail = trail_of(frames);
    const char *path = "";
    for (size_t i = 0; i + 1 < trail.count && trail.frames[i + 1]->file; i++) {
        path = path_to(path, trail.frames[i]);
        if (!json_object_get(callers, path))
            json_object_set_new(callers, path, json_object());
        json_object_set_new(json_object_get(callers, path), path_to("", trail.frames[i + 1]),
                            json_null());
    }
}

/* The frame beyond the last one that other stacks share, and reach from another line. */
static size_t parting_of(const json_t *callers, const struct cg_trail *trail) {
    const char *path = "";
    size_t parting = 0;
    for (size_t i = 0; i + 1 < trail->count && trail->frames[i + 1]->file; i++) {
        path = path_to(path, trail->frames[i]);
        if (json_object_size(json_object_get(callers, path)) > 1)
            parting = i + 1;
    }
    return parting;
}

/* A file holds wrappers if stacks share its lines, and none parts from the others in it. */
static void judge_files(json_t *is_wrapper, const json_t *callers, const json_t *frames) {
    const struct cg_trail trail = trail_of(frames);
    size_t parting = parting_of(callers, &trail);
    for (size_t i = 0; parting && i <= parting; i++) {
        const char *file = trail.frames[i]->file;
        if (file && (i == parting || !json_object_get(is_wrapper, file)))
            json_object_set_new(is_wrapper, file, json_boolean(i < parting));
    }
}

static void place(json_t *record, const json_t *is_wrapper, const json_t *callers) {
    const json_t *frames = cg_finding_stack(record);
    const struct cg_stack stack = cg_logged_stack(frames);
    const struct cg_trail trail = cg_trail_of(&stack);
    size_t at = parting_of(callers, &trail);
    bool is_call = *cg_field_text(record, "call") || frames != json_object_get(record, "at");
    while (is_call && at + 1 < trail.count && trail.frames[at]->file &&
           trail.frames[at + 1]->file &&
           json_is_true(json_object_get(is_wrapper, trail.frames[at]->file)))
        at++;
    if (!at)
        return;
    json_t *placed = json_array();
    for (size_t i = (size_t)(trail.frames[at] - stack.frames[0]); i < stack.count; i++)
        json_array_append(placed, json_array_get(frames, i));
    json_object_set_new(record, CG_PLACED, placed);
}

static const json_t *allocation_of(const struct cg_entry *entry) {
    return json_object_get(json_object_get(entry->record, "buffer"), "allocated");
}

void cg_bugs_settle(struct cg_merge *merge) {
    size_t count = merge->counts[CG_BUGS] + merge->counts[CG_SUSPICIONS] + merge->counts[CG_NOTES];
    if (!count)
        return;
    give_ids(merge->entries, count);
    json_t *callers = json_object(), *is_wrapper = json_object();
    const struct cg_entry *end = merge->entries + count - merge->counts[CG_NOTES];
    for (const struct cg_entry *entry = merge->entries; entry < end; entry++) {
        note_callers(callers, cg_finding_stack(entry->record));
        note_callers(callers, allocation_of(entry));
    }
    for (const struct cg_entry *entry = merge->entries; entry < end; entry++) {
        judge_files(is_wrapper, callers, cg_finding_stack(entry->record));
        judge_files(is_wrapper, callers, allocation_of(entry));
    }
    for (const struct cg_entry *entry = merge->entries; entry < end; entry++)
        place(entry->record, is_wrapper, callers);
    json_decref(callers);
    json_decref(is_wrapper);
}
