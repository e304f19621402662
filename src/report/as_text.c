#include "report/as_text.h"

#include "report/history.h"
#include "report/identity.h"
#include "report/phrases.h"
#include "report/source.h"
#include "report/stack.h"
#include "report/suppress.h"
#include "report/wording.h"
#include <string.h>
#include <unistd.h>

enum {
    CALLER_FRAMES = 8,
    RELATED_FRAMES = 3,
    BAR_WIDTH = 30,
    BAR_EXCESS_WIDTH = 12,
    RECENT_CALLS = 6,
    DAMAGE_BYTES_SHOWN = 16,
    SOURCE_BYTES = 160
};

struct page {
    struct cg_text *text;
    const char *alarm, *strong, *plain; /* terminal escapes, or empty */
};

static void put_place(const struct page *page, const struct cg_frame *frame) {
    cg_text_put(page->text, page->strong);
    if (frame->file)
        cg_text_format(page->text, "%s:%u", cg_base_name(frame->file), frame->line);
    else if (frame->module)
        cg_text_format(page->text, "%s+0x%lx", cg_base_name(frame->module), frame->offset);
    else
        cg_text_format(page->text, "0x%lx", frame->offset);
    cg_text_put(page->text, page->plain);
    if (frame->name)
        cg_text_format(page->text, " in %s", frame->name);
}

static void put_source(const struct page *page, const struct cg_frame *frame) {
    char buffer[SOURCE_BYTES];
    struct cg_text source = cg_text_in(buffer, sizeof buffer);
    if (cg_source_line(&source, frame->file, frame->line))
        cg_text_format(page->text, "  %5u | %s\n", frame->line, buffer);
}

static void put_callers(const struct page *page, const struct cg_stack *stack, size_t limit,
                        const char *indent) {
    for (size_t i = 1; i < stack->count && limit; i++) {
        if (cg_frame_is_system(stack->frames[i]) && !cg_frame_is_system(stack->frames[0]))
            continue;
        cg_text_format(page->text, "%scalled from ", indent);
        put_place(page, stack->frames[i]);
        cg_text_put(page->text, "\n");
        limit--;
    }
}

/* Ends a line that the caller began with the stack's first frame, and adds a few callers. */
static void put_short_stack(const struct page *page, const struct cg_stack *stack) {
    if (stack->count)
        put_place(page, stack->frames[0]);
    else
        cg_text_put(page->text, "an unknown place");
    cg_text_put(page->text, "\n");
    put_callers(page, stack, RELATED_FRAMES - 1, "      ");
}

static void put_site(const struct page *page, const char *heading, cg_site site,
                     enum cg_space space) {
    if (!site)
        return;
    struct cg_stack stack;
    cg_stack_resolve(&stack, site, space >= CG_SPACE_PINNED ? "cu" : NULL);
    cg_text_format(page->text, "  %s at ", heading);
    put_short_stack(page, &stack);
}

static void put_heading(const struct page *page, const struct cg_finding *finding) {
    static const char *const verdicts[] = {"UNKNOWN origin", "HOST bug", "DEVICE bug",
                                           "ENVIRONMENT problem"};
    cg_text_format(page->text, "==%d== cuguard: %s%s%s: %s%s", getpid(),
                   cg_is_note(finding) ? page->strong : page->alarm,
                   finding->is_guess ? "probable " : "",
                   cg_is_note(finding) ? "note" : verdicts[finding->origin],
                   cg_kind_name(finding->problem), page->plain);
    cg_identity_put_rank(page->text);
    cg_text_put(page->text, "\n");
}

/* One blank line, even if the part before it was empty. */
static void put_gap(const struct page *page) {
    if (!cg_ends_with(page->text->bytes, "\n\n"))
        cg_text_put(page->text, "\n");
}

/* The suspect at whose launch a device finding is placed, if any. */
static const struct cg_related *culprit_of(const struct cg_finding *finding) {
    if (finding->origin != CG_ORIGIN_DEVICE || !finding->at)
        return NULL;
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++)
        if (related->role == CG_ROLE_SUSPECT && related->site == finding->at &&
            related->entry == finding->entry)
            return related;
    return NULL;
}

static bool is_sole_suspect(const struct cg_finding *finding, const struct cg_related *suspect) {
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++)
        if (related->role == CG_ROLE_SUSPECT && related != suspect)
            return false;
    return !finding->related_omitted && suspect == culprit_of(finding);
}

/* Says what the main place is, unless it is simply the code at fault. */
static void put_lead(const struct page *page, const struct cg_finding *finding, const char *call) {
    enum cg_problem problem = finding->problem;
    const struct cg_related *culprit = culprit_of(finding);
    const char *comma = call[0] ? ", " : "";
    if (culprit)
        cg_text_format(page->text, "%s launched at ",
                       culprit->kernel ? cg_symbols_demangle(culprit->kernel, true) : call);
    else if (problem == CG_KERNEL_GIVEN_FREED || problem == CG_KERNEL_GIVEN_PAGEABLE)
        cg_text_put(page->text, "launched at ");
    else if (problem == CG_SOURCE_CHANGED || finding->origin == CG_ORIGIN_DEVICE)
        cg_text_format(page->text, "noticed at %s%s", call, comma);
    else if (finding->damage.first)
        cg_text_format(page->text, "found broken at %s%s", call, comma);
    else if (problem == CG_FRAME_SMASHED || problem == CG_RETURNED_TO_GARBAGE)
        cg_text_put(page->text, "noticed at ");
}

static void put_main_stack(const struct page *page, const struct cg_finding *finding,
                           const struct cg_stack *stack) {
    put_gap(page);
    if (!stack->count) {
        if (finding->damage.first && finding->problem != CG_KERNEL_DAMAGED_GUARD)
            cg_text_put(page->text, "  found broken at exit\n");
        return;
    }
    cg_text_put(page->text, "  ");
    put_lead(page, finding, stack->call);
    put_place(page, stack->frames[0]);
    cg_text_put(page->text, "\n");
    put_source(page, stack->frames[0]);
    put_callers(page, stack, CALLER_FRAMES, "  ");
}

static size_t bar_cells(size_t bytes, size_t block_bytes, size_t limit) {
    double cells = (double)bytes * BAR_WIDTH / (double)cg_max(block_bytes, 1);
    return cells >= (double)limit ? limit : (size_t)cells;
}

static void put_bars(const struct page *page, const struct cg_finding *finding) {
    const struct cg_block *buffer = &finding->buffer;
    size_t skipped = bar_cells(finding->access.start - buffer->start, buffer->size, BAR_WIDTH);
    size_t excess = cg_min(bar_cells(finding->excess_bytes, buffer->size, BAR_EXCESS_WIDTH) + 2,
                           BAR_EXCESS_WIDTH);
    cg_text_put(page->text, "  block  [");
    cg_text_repeat(page->text, '=', BAR_WIDTH);
    cg_text_put(page->text, "]");
    cg_text_repeat(page->text, ' ', excess);
    cg_text_format(page->text, "  %zu bytes\n  %-7s", buffer->size, cg_phrase_transfer(finding));
    cg_text_repeat(page->text, ' ', skipped);
    cg_text_put(page->text, "[");
    cg_text_repeat(page->text, '=', BAR_WIDTH - skipped);
    cg_text_put(page->text, page->alarm);
    cg_text_repeat(page->text, '!', excess);
    cg_text_format(page->text, "%s]  %zu bytes\n", page->plain, finding->access.bytes);
}

static void put_buffer(const struct page *page, const struct cg_finding *finding) {
    const struct cg_block *buffer = &finding->buffer;
    if (finding->problem == CG_COPY_PAST_END && buffer->size)
        put_bars(page, finding);
    if (finding->damage.sample_bytes) {
        cg_text_put(page->text, "  bytes written there:");
        size_t shown = cg_min(finding->damage.sample_bytes, DAMAGE_BYTES_SHOWN);
        for (size_t i = 0; i < shown; i++)
            cg_text_format(page->text, " %02x", finding->damage.sample[i]);
        bool is_cut = finding->damage.last - finding->damage.first >= shown;
        cg_text_put(page->text, is_cut ? " ...\n" : "\n");
    }
    put_site(page, buffer->space == CG_SPACE_STACK ? "declared" : "allocated", buffer->allocated,
             buffer->space);
    put_site(page, "freed", buffer->freed, buffer->space);
}

static void put_related(const struct page *page, const struct cg_finding *finding) {
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++) {
        if (is_sole_suspect(finding, related))
            continue;
        struct cg_stack stack;
        cg_stack_resolve(&stack, related->site, related->entry);
        cg_text_format(page->text, "  %s %s", cg_role_heading(related->role),
                       related->kernel ? cg_symbols_demangle(related->kernel, true) : stack.call);
        if (related->bytes) {
            cg_text_put(page->text, related->count ? ", " : " of ");
            cg_phrase_bytes(page->text, related->bytes);
        }
        if (related->bytes && related->count)
            cg_text_format(page->text, " in %lu block%s", related->count,
                           cg_plural(related->count));
        else if (related->count > 1)
            cg_text_format(page->text, " (%lu times)", related->count);
        cg_text_put(page->text,
                    related->kernel || related->role == CG_ROLE_SUSPECT ? ", launched at " : ", ");
        put_short_stack(page, &stack);
    }
    if (finding->related_omitted)
        cg_text_format(page->text, "  and %zu more\n", finding->related_omitted);
}

static void put_recent_calls(const struct page *page) {
    struct cg_past_call calls[RECENT_CALLS];
    size_t count = cg_history_latest(calls, RECENT_CALLS);
    if (!count)
        return;
    put_gap(page);
    cg_text_put(page->text, "  last CUDA calls:\n");
    for (const struct cg_past_call *call = calls; call < calls + count; call++) {
        struct cg_stack stack;
        cg_stack_resolve(&stack, call->site, call->entry);
        cg_text_format(page->text, "    %s", stack.call);
        if (call->kernel)
            cg_text_format(page->text, " %s", cg_symbols_demangle(call->kernel, false));
        if (call->bytes) {
            cg_text_put(page->text, " of ");
            cg_phrase_bytes(page->text, call->bytes);
        }
        if (call->result)
            cg_text_format(page->text, " (returned %d)", call->result);
        if (stack.count) {
            cg_text_put(page->text, ", ");
            put_place(page, stack.frames[0]);
        }
        cg_text_put(page->text, "\n");
    }
}

static bool module_has_lines(const struct cg_stack *stack, const char *module) {
    for (const struct cg_frame *const *frame = stack->frames; frame < stack->frames + stack->count;
         frame++)
        if ((*frame)->file && (*frame)->module && strcmp((*frame)->module, module) == 0)
            return true;
    return false;
}

static void put_line_advice(const struct page *page, const struct cg_stack *stack) {
    if (!stack->count || stack->frames[0]->file)
        return;
    const char *module = stack->frames[0]->module;
    if (cg_symbols_failure())
        cg_text_format(page->text, "No source lines: %s.\n", cg_symbols_failure());
    else if (module && !cg_frame_is_system(stack->frames[0]) && !module_has_lines(stack, module))
        cg_text_format(
            page->text,
            "No source lines in %s: if it is yours, build it with -g and do not strip it.\n",
            cg_base_name(module));
}

static void put_advice(const struct page *page, const struct cg_finding *finding,
                       const struct cg_stack *stack) {
    put_gap(page);
    put_line_advice(page, stack);
    cg_word_advice(page->text, finding);
    if (!cg_is_note(finding)) {
        cg_text_put(page->text, "To suppress this finding: ");
        cg_suppression_for(page->text, finding);
        cg_text_put(page->text, "\n");
    }
    cg_word_kernel_command(page->text, finding);
}

void cg_finding_as_text(struct cg_text *text, const struct cg_finding *finding, bool in_colour) {
    const struct page page = in_colour ? (struct page){text, "\033[1;31m", "\033[1m", "\033[0m"}
                                       : (struct page){text, "", "", ""};
    struct cg_stack stack;
    cg_stack_resolve(&stack, finding->at, finding->entry);
    put_heading(&page, finding);
    cg_word_message(text, finding, stack.call);
    if (cg_is_note(finding) && finding->problem != CG_CRASH) {
        if (stack.count) {
            cg_text_put(text, "  ");
            put_short_stack(&page, &stack);
        }
        put_related(&page, finding);
        return;
    }
    put_main_stack(&page, finding, &stack);
    put_gap(&page);
    put_buffer(&page, finding);
    put_related(&page, finding);
    if (!finding->stopped && !finding->leak.blocks)
        put_recent_calls(&page);
    put_advice(&page, finding, &stack);
}
