/* Lays out the report that a person reads. */
#include "base/options.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/site_stack.h"
#include "report/suppress/suppress.h"
#include "report/wording/phrases.h"
#include "report/wording/wording.h"
#include <string.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 30,
    BAR_EXCESS_WIDTH = 12,
    RECENT_CALLS = 6,
    NAME_BYTES = 4096,
    DAMAGE_BYTES_SHOWN = 16
};

static bool in_colour;

static struct cg_frame shortened(struct cg_frame frame) {
    frame.file = frame.file ? cg_base_name(frame.file) : NULL;
    return frame;
}

static void put_stack(struct cg_text *text, const struct cg_stack *stack, size_t limit,
                      bool is_main) {
    struct cg_frame frames[CG_STACK_FRAMES];
    size_t count = cg_stack_shown(frames, stack, limit, cg_options.all_frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = shortened(frames[i]);
    cg_phrase_stack(text, frames, count, is_main ? cg_source_line(stack->frames[0]) : "", is_main,
                    in_colour);
}

static void put_site(struct cg_text *text, const char *heading, cg_site site, enum cg_space space) {
    if (!site)
        return;
    const struct cg_stack stack = cg_stack_of_block(site, space);
    cg_text_format(text, "  %s ", heading);
    put_stack(text, &stack, CG_MAIN_FRAMES, false);
}

/* CTest counts the lines that start so, and groups them by the rest; a leak has its own form. */
static void put_sanitizer_line(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->leak.blocks)
        cg_text_format(text, "========= Leaked %lu bytes at 0x%lx\n", finding->leak.bytes,
                       finding->buffer.start);
    else
        cg_text_format(text, "========= Error: %s (%s)\n", cg_kind_names[finding->problem],
                       cg_origin_names[finding->origin]);
}

static void put_heading(struct cg_text *text, const struct cg_finding *finding) {
    const char *colour = cg_is_note(finding) ? CG_BOLD : CG_ALARM;
    cg_text_format(text, CG_LINE_PREFIX "%s", getpid(), in_colour ? colour : "");
    cg_phrase_title(text, cg_is_note(finding) ? "note" : NULL, cg_origin_names[finding->origin],
                    cg_kind_names[finding->problem], finding->is_guess);
    cg_text_format(text, "%s%s\n", in_colour ? CG_PLAIN : "", cg_identity()->label);
}

static void put_quoted(struct cg_text *text, const char *before, const char *name) {
    cg_text_format(text, "%s'", before);
    cg_phrase_name(text, name);
    cg_text_put(text, "'");
}

/* With no label, the main thread goes without saying. */
static void put_label_and_thread(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->label)
        put_quoted(text, "In ", finding->label);
    else if (finding->thread == getpid())
        return;
    if (!finding->leak.blocks)
        put_quoted(text, finding->label ? ", on thread " : "On thread ", finding->thread_name);
    if (!cg_ends_with(text->bytes, "\n"))
        cg_text_put(text, ".\n");
}

void cg_word_repeat(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    cg_text_format(text, CG_LINE_PREFIX "The same %s again, at ", getpid(),
                   cg_kind_names[finding->problem]);
    cg_phrase_frame(text, shortened(*stack.frames[0]), false);
    cg_text_put(text, ". ");
    put_label_and_thread(text, finding);
}

/* One blank line, even if the part before it was empty. */
static void put_gap(struct cg_text *text) {
    if (!cg_ends_with(text->bytes, "\n\n"))
        cg_text_put(text, "\n");
}

/* Says what the main place is, unless it is simply the code at fault. */
static void put_lead(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    enum cg_problem problem = finding->problem;
    const struct cg_related *culprit = cg_finding_culprit(finding);
    const char *comma = call[0] ? ", " : "";
    if (culprit)
        cg_text_format(text, "%s launched at ",
                       culprit->kernel ? cg_symbols_demangle(culprit->kernel, true) : call);
    else if (problem == CG_KERNEL_GIVEN_FREED || problem == CG_KERNEL_GIVEN_PAGEABLE)
        cg_text_put(text, "launched at ");
    else if (problem == CG_SOURCE_CHANGED || finding->origin == CG_ORIGIN_DEVICE)
        cg_text_format(text, "noticed at %s%s", call, comma);
    else if (finding->damage.first)
        cg_text_format(text, "%s %s%s", cg_roles[CG_ROLE_FOUND_BROKEN].heading, call, comma);
    else if (problem == CG_FRAME_SMASHED || problem == CG_RETURNED_TO_GARBAGE)
        cg_text_put(text, "noticed at ");
}

static void put_main_stack(struct cg_text *text, const struct cg_finding *finding,
                           const struct cg_stack *stack) {
    put_gap(text);
    if (!stack->count) {
        if (finding->damage.first && finding->problem != CG_KERNEL_DAMAGED_GUARD)
            cg_text_format(text, "  %s %s\n", cg_roles[CG_ROLE_FOUND_BROKEN].heading,
                           finding->entry ? finding->entry : "exit");
        return;
    }
    cg_text_put(text, "  ");
    put_lead(text, finding, stack->call);
    put_stack(text, stack, CG_MAIN_FRAMES, true);
    const struct cg_stack within = cg_stack_within(finding->at, stack);
    if (within.count) {
        cg_text_put(text, "  " CG_WITHIN " ");
        put_stack(text, &within, CG_OTHER_FRAMES, false);
    }
}

static size_t bar_cells(size_t bytes, size_t block_bytes, size_t limit) {
    double cells = (double)bytes * BAR_WIDTH / (double)cg_max(block_bytes, 1);
    return cells >= (double)limit ? limit : (size_t)cells;
}

static void put_bars(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_block *buffer = &finding->buffer;
    size_t skipped = bar_cells(finding->access.start - buffer->start, buffer->size, BAR_WIDTH);
    size_t excess = cg_min(bar_cells(finding->excess_bytes, buffer->size, BAR_EXCESS_WIDTH) + 2,
                           BAR_EXCESS_WIDTH);
    cg_text_put(text, "  block  [");
    cg_text_repeat(text, '=', BAR_WIDTH);
    cg_text_put(text, "]");
    cg_text_repeat(text, ' ', excess);
    cg_text_format(text, "  %zu bytes\n  %-7s", buffer->size, cg_phrase_transfer(finding));
    cg_text_repeat(text, ' ', skipped);
    cg_text_put(text, "[");
    cg_text_repeat(text, '=', BAR_WIDTH - skipped);
    cg_text_put(text, in_colour ? CG_ALARM : "");
    cg_text_repeat(text, '!', excess);
    cg_text_format(text, "%s]  %zu bytes\n", in_colour ? CG_PLAIN : "", finding->access.bytes);
}

static void put_buffer(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_block *buffer = &finding->buffer;
    if (finding->problem == CG_COPY_PAST_END && buffer->size)
        put_bars(text, finding);
    if (finding->damage.sample_bytes) {
        cg_text_put(text, "  " CG_BYTES_WRITTEN);
        size_t shown = cg_min(finding->damage.sample_bytes, DAMAGE_BYTES_SHOWN);
        for (size_t i = 0; i < shown; i++)
            cg_text_format(text, " %02x", finding->damage.sample[i]);
        bool is_cut = finding->damage.last - finding->damage.first >= shown;
        cg_text_put(text, is_cut ? " ...\n" : "\n");
    }
    put_site(text, cg_phrase_allocated(cg_space_names[buffer->space]), buffer->allocated,
             buffer->space);
    put_site(text, CG_FREED_AT, buffer->freed, buffer->space);
}

static void put_related(struct cg_text *text, const struct cg_finding *finding) {
    bool has_one_suspect =
        cg_finding_count_related(finding, CG_ROLE_SUSPECT) == 1 && !finding->related_omitted;
    for (size_t i = 0; i < finding->related_count; i++) {
        const struct cg_related *related = &finding->related[i];
        if (has_one_suspect && related == cg_finding_culprit(finding))
            continue;
        const struct cg_stack stack = cg_stack_of(related->site, related->entry);
        const char *kernel = related->kernel ? cg_symbols_demangle(related->kernel, true) : NULL;
        cg_text_put(text, "  ");
        cg_phrase_call(text, (struct cg_call_facts){cg_roles[related->role].key, stack.call, kernel,
                                                    related->bytes, related->count, 0});
        cg_text_put(text, kernel || related->role == CG_ROLE_SUSPECT ? ", launched at " : ", ");
        put_stack(text, &stack, CG_OTHER_FRAMES, false);
    }
    if (finding->related_omitted)
        cg_text_format(text, "  and %zu more\n", finding->related_omitted);
}

static void put_recent_calls(struct cg_text *text) {
    struct cg_past_call calls[RECENT_CALLS];
    size_t count = cg_history_latest(calls, RECENT_CALLS);
    if (!count)
        return;
    put_gap(text);
    cg_text_put(text, "  last CUDA calls:\n");
    for (const struct cg_past_call *call = calls; call < calls + count; call++) {
        const struct cg_stack stack = cg_stack_of(call->site, call->entry);
        const char *kernel = call->kernel ? cg_symbols_demangle(call->kernel, false) : NULL;
        cg_text_put(text, "    ");
        cg_phrase_call(
            text, (struct cg_call_facts){NULL, stack.call, kernel, call->bytes, 0, call->result});
        if (stack.count) {
            cg_text_put(text, ", ");
            cg_phrase_frame(text, shortened(*stack.frames[0]), in_colour);
        }
        cg_text_put(text, "\n");
    }
}

static bool module_has_lines(const struct cg_stack *stack, const char *module) {
    for (const struct cg_frame *const *frame = stack->frames; frame < stack->frames + stack->count;
         frame++)
        if ((*frame)->file && (*frame)->module && strcmp((*frame)->module, module) == 0)
            return true;
    return false;
}

static void put_line_advice(struct cg_text *text, const struct cg_stack *stack) {
    if (!stack->count || stack->frames[0]->file)
        return;
    const char *module = stack->frames[0]->module;
    if (cg_symbols_failure())
        cg_text_format(text, "No source lines: %s.\n", cg_symbols_failure());
    else if (module && !cg_frame_is_system(stack->frames[0]) && !module_has_lines(stack, module))
        cg_text_format(
            text, "No source lines in %s: if it is yours, build it with -g and do not strip it.\n",
            cg_base_name(module));
}

static void put_advice(struct cg_text *text, const struct cg_finding *finding,
                       const struct cg_stack *stack) {
    put_gap(text);
    put_line_advice(text, stack);
    cg_word_advice(text, finding);
    if (finding->damage.first && finding->origin != CG_ORIGIN_DEVICE &&
        finding->buffer.space != CG_SPACE_DEVICE)
        cg_text_format(text, "In a debugger, where addresses repeat: watch *(char *)0x%lx\n",
                       finding->damage.first);
    if (!cg_is_note(finding)) {
        cg_text_put(text, CG_TO_SUPPRESS ": ");
        size_t from = text->length;
        cg_suppression_for(text, finding);
        cg_phrase_spell_out(text, from, NULL);
        cg_text_put(text, "\n");
    }
    cg_word_kernel_command(text, finding);
}

static void put_finding(struct cg_text *text, const struct cg_finding *finding) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    if (cg_options.sanitizer_lines && !cg_is_note(finding))
        put_sanitizer_line(text, finding);
    put_heading(text, finding);
    cg_word_message(text, finding, stack.call);
    put_label_and_thread(text, finding);
    if (cg_is_brief(finding)) {
        if (stack.count) {
            cg_text_put(text, "  ");
            put_stack(text, &stack, finding->leak.blocks ? CG_MAIN_FRAMES : CG_OTHER_FRAMES, false);
        }
        put_related(text, finding);
        return;
    }
    put_main_stack(text, finding, &stack);
    put_gap(text);
    put_buffer(text, finding);
    put_related(text, finding);
    if (!finding->stopped && !finding->leak.blocks)
        put_recent_calls(text);
    put_advice(text, finding, &stack);
}

void cg_finding_as_text(struct cg_text *text, const struct cg_finding *finding, bool has_colour) {
    const char *const layout[] = {"\n",     "\t",     has_colour ? CG_BOLD : NULL,
                                  CG_ALARM, CG_PLAIN, NULL};
    static char buffer[NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    struct cg_finding shown = *finding;
    if (shown.buffer.name) {
        cg_phrase_name(&name, shown.buffer.name);
        shown.buffer.name = name.bytes;
    }
    in_colour = has_colour;
    put_finding(text, &shown);
    cg_phrase_spell_out(text, 0, layout);
}
