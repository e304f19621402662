/* The sentences for leaks. */
#include "report/phrases.h"

void cg_word_leak(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%lu bytes in %lu %s block%s from %s were never released.\n",
                   finding->leak.bytes, finding->leak.blocks, cg_space_name(finding->buffer.space),
                   cg_plural(finding->leak.blocks), call);
}
