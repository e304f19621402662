#include "report/output/as_json.h"

#include "memory/array.h"
#include "report/history.h"
#include "report/prospect.h"
#include "report/site_stack.h"
#include "report/suppress/suppress.h"
#include "report/wording/wording.h"

enum {
    SENTENCES_BYTES = 4096,
    RELATED_FRAMES = 8
};

void cg_record_stack(struct cg_text *text, const char *key, const struct cg_stack *stack,
                     size_t max_frames) {
    cg_json_open(text, key, '[');
    for (size_t i = 0; i < cg_min(stack->count, max_frames) && cg_record_has_room(text); i++) {
        const struct cg_frame *frame = stack->frames[i];
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "name", frame->name);
        if (frame->file) {
            cg_json_string(text, "file", frame->file);
            cg_json_number(text, "line", frame->line);
        }
        cg_json_string(text, "module", frame->module);
        cg_json_address(text, "offset", frame->offset);
        if (frame->is_python)
            cg_json_string(text, "language", "python");
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
}

/* Empties the lines, for the next field. */
static void put_lines(struct cg_text *text, const char *key, struct cg_text *lines) {
    if (cg_ends_with(lines->bytes, "\n"))
        lines->bytes[lines->length - 1] = '\0';
    if (lines->length)
        cg_json_string(text, key, lines->bytes);
    *lines = cg_text_in(lines->bytes, lines->capacity);
}

static void put_words(struct cg_text *text, const struct cg_finding *finding,
                      const struct cg_stack *stack) {
    char buffer[SENTENCES_BYTES];
    struct cg_text words = cg_text_in(buffer, sizeof buffer);
    cg_word_message(&words, finding, stack->call);
    put_lines(text, "message", &words);
    cg_word_advice(&words, finding);
    cg_word_kernel_command(&words, finding);
    put_lines(text, "advice", &words);
    cg_suppression_for(&words, finding);
    put_lines(text, "suppression", &words);
    cg_text_put(&words, cg_source_line(stack->frames[0]));
    put_lines(text, "source", &words);
}

static void put_site(struct cg_text *text, const char *key, cg_site site, enum cg_space space,
                     size_t max_frames) {
    const struct cg_stack stack = cg_stack_of_block(site, space);
    if (site)
        cg_record_stack(text, key, &stack, max_frames);
}

static void put_array(struct cg_text *text, const struct cg_array *array) {
    cg_json_open(text, "array", '{');
    cg_json_string(text, "name", array->name);
    if (array->function)
        cg_json_string(text, "function", array->function);
    cg_json_address(text, "address", array->start);
    cg_json_string(text, "element_type", array->element_type);
    cg_json_number(text, "element_bytes", array->element_bytes);
    cg_json_open(text, "bounds", '[');
    for (size_t i = 0; i < array->rank; i++) {
        cg_json_open(text, NULL, '[');
        cg_json_signed(text, NULL, array->dimensions[i].lower);
        cg_json_signed(text, NULL, array->dimensions[i].upper);
        cg_json_close(text, ']');
    }
    cg_json_close(text, ']');
    cg_json_close(text, '}');
}

static void put_buffer(struct cg_text *text, const struct cg_block *buffer) {
    if (buffer->space == CG_SPACE_UNKNOWN)
        return;
    cg_json_open(text, "buffer", '{');
    cg_json_string(text, "space", cg_space_names[buffer->space]);
    cg_json_address(text, "address", buffer->start);
    cg_json_number(text, "size", buffer->size);
    cg_json_string(text, "name", buffer->name);
    if (buffer->type)
        cg_json_string(text, "type", buffer->type);
    if (buffer->function)
        cg_json_string(text, "function", buffer->function);
    if (buffer->array)
        put_array(text, buffer->array);
    put_site(text, "allocated", buffer->allocated, buffer->space, CG_STACK_FRAMES);
    put_site(text, "freed", buffer->freed, buffer->space, CG_STACK_FRAMES);
    cg_json_close(text, '}');
}

static void put_access(struct cg_text *text, const struct cg_finding *finding) {
    static const char *const kinds[] = {NULL, "read", "write"};
    const struct cg_access *access = &finding->access;
    if (!access->start && !access->bytes)
        return;
    cg_json_open(text, "access", '{');
    cg_json_string(text, "kind", kinds[access->kind]);
    cg_json_address(text, "address", access->start);
    if (finding->buffer.size)
        cg_json_signed(text, "offset", (int64_t)(access->start - finding->buffer.start));
    cg_json_number(text, "bytes", access->bytes);
    cg_json_close(text, '}');
}

static void put_damage(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_damage *damage = &finding->damage;
    if (!damage->first)
        return;
    char buffer[2 * CG_DAMAGE_SAMPLE_BYTES + 1];
    struct cg_text hex = cg_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < damage->sample_bytes; i++)
        cg_text_format(&hex, "%02x", damage->sample[i]);
    cg_json_open(text, "damage", '{');
    cg_json_address(text, "address", damage->first);
    cg_json_signed(text, "offset", (int64_t)(damage->first - finding->buffer.start));
    cg_json_number(text, "bytes", damage->last - damage->first + 1);
    cg_json_string(text, "hex", buffer);
    cg_json_close(text, '}');
}

static void put_call(struct cg_text *text, const char *entry, cg_site site, const char *kernel,
                     size_t max_frames) {
    const struct cg_stack stack = cg_stack_of(site, entry);
    cg_json_string(text, "call", stack.call[0] ? stack.call : NULL);
    if (kernel) {
        cg_json_string(text, "name", cg_symbols_demangle(kernel, true));
        cg_json_string(text, "symbol", kernel);
    }
    cg_record_stack(text, "at", &stack, max_frames);
}

static void put_related(struct cg_text *text, const struct cg_finding *finding) {
    cg_json_open(text, "related", '[');
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count && cg_record_has_room(text);
         related++) {
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "role", cg_roles[related->role].key);
        cg_json_if_any(text, "count", related->count);
        cg_json_if_any(text, "bytes", related->bytes);
        put_call(text, related->entry, related->site, related->kernel, RELATED_FRAMES);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
}

static void put_recent_calls(struct cg_text *text) {
    struct cg_past_call calls[CG_HISTORY_CALLS];
    size_t count = cg_history_latest(calls, CG_HISTORY_CALLS);
    cg_json_open(text, "recent_calls", '[');
    for (const struct cg_past_call *call = calls; call < calls + count && cg_record_has_room(text);
         call++) {
        cg_json_open(text, NULL, '{');
        put_call(text, call->entry, call->site, call->kernel, 1);
        cg_json_number(text, "thread", call->thread);
        cg_json_number(text, "bytes", call->bytes);
        cg_json_signed(text, "result", call->result);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
}

static void put_identity(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_bug bug = cg_finding_bug(finding);
    cg_json_string(text, "id", bug.id.text);
    cg_json_string(text, "place_id", cg_digest_of(bug.place).text);
    const struct cg_digest source = cg_bug_source_id(&bug);
    if (*source.text)
        cg_json_string(text, "source_id", source.text);
}

void cg_finding_as_json(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    cg_record_begin(text, cg_is_note(finding) ? "note" : "finding");
    cg_json_string(text, "origin", cg_origin_names[finding->origin]);
    cg_json_string(text, "kind", cg_kind_names[finding->problem]);
    put_identity(text, finding);
    cg_json_string(text, "evidence", cg_strength_names[finding->strength]);
    cg_json_bool(text, "guess", finding->is_guess);
    cg_json_string(text, "label", finding->label);
    cg_json_signed(text, "thread", finding->thread);
    cg_json_string(text, "thread_name", finding->thread_name);
    const struct cg_related *seen = cg_finding_related(finding, CG_ROLE_ERROR_SEEN);
    const struct cg_stack named = seen ? cg_stack_of(seen->site, seen->entry) : stack;
    cg_json_string(text, "call", named.call[0] ? named.call : NULL);
    cg_json_bool(text, "stopped", finding->stopped);
    cg_json_if_any(text, "excess_bytes", finding->excess_bytes);
    if (finding->error) {
        cg_json_signed(text, "error", finding->error);
        cg_json_string(text, "error_name", finding->error_name);
    }
    if (finding->host_buffers_intact)
        cg_json_bool(text, "host_buffers_intact", true);
    cg_json_if_any(text, "signal", (uint64_t)finding->crash.signal);
    if (finding->stack.limit_bytes) {
        cg_json_number(text, "stack_limit_bytes", finding->stack.limit_bytes);
        cg_json_number(text, "frame_bytes", finding->stack.blamed_bytes);
    }
    if (finding->leak.blocks) {
        cg_json_number(text, "leaked_blocks", finding->leak.blocks);
        cg_json_number(text, "leaked_bytes", finding->leak.bytes);
    }
    cg_json_if_any(text, "waited_seconds", finding->waited_seconds);
    put_words(text, finding, &stack);
    const char *site;
    cg_prospect_of(finding, &site);
    if (*site)
        cg_json_string(text, "pinpoint_site", site);
    cg_record_stack(text, "at", &stack, CG_STACK_FRAMES);
    const struct cg_stack within = cg_stack_within(finding->at, &stack);
    if (within.count)
        cg_record_stack(text, "within", &within, CG_STACK_FRAMES);
    put_buffer(text, &finding->buffer);
    put_access(text, finding);
    put_damage(text, finding);
    put_related(text, finding);
    if (!cg_is_brief(finding))
        put_recent_calls(text);
    cg_record_end(text);
}

void cg_repeats_as_json(struct cg_text *text, const struct cg_finding *finding, uint64_t count) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    cg_record_begin(text, "repeats");
    cg_json_string(text, "kind", cg_kind_names[finding->problem]);
    cg_json_string(text, "place_id", cg_digest_of(cg_finding_bug(finding).place).text);
    cg_json_number(text, "count", count);
    cg_json_string(text, "label", finding->label);
    cg_record_stack(text, "at", &stack, 1);
    cg_json_open(text, "buffer", '{');
    put_site(text, "allocated", finding->buffer.allocated, finding->buffer.space, 1);
    cg_json_close(text, '}');
    cg_record_end(text);
}
