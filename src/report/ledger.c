#include "report/ledger.h"

#include "base/intern.h"
#include "report/stack.h"
#include "report/wording/wording.h"
#include <stdatomic.h>

enum {
    KEPT_FINDINGS = 1024,
    MESSAGE_BYTES = 2048
};

static struct cuguard_finding kept[KEPT_FINDINGS];
static _Atomic size_t count;

static struct cuguard_finding public_form(const struct cg_finding *finding) {
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    const struct cg_frame *frame = stack.frames[0];
    char buffer[MESSAGE_BYTES];
    struct cg_text message = cg_text_in(buffer, sizeof buffer);
    cg_word_message(&message, finding, stack.call);
    return (struct cuguard_finding){cg_kind_names[finding->problem],
                                    cg_origin_names[finding->origin],
                                    cg_intern(buffer),
                                    frame->name,
                                    frame->file,
                                    cg_intern(finding->buffer.name),
                                    finding->buffer.size,
                                    finding->excess_bytes,
                                    frame->line};
}

void cg_ledger_add(const struct cg_finding *finding) {
    if (count < KEPT_FINDINGS)
        kept[count] = public_form(finding);
    count++;
}

size_t cg_ledger_count(void) {
    return count;
}

bool cg_ledger_get(size_t index, struct cuguard_finding *finding) {
    if (index >= cg_min(count, KEPT_FINDINGS))
        return false;
    *finding = kept[index];
    return true;
}

void cg_ledger_after_fork(void) {
    count = 0;
}
