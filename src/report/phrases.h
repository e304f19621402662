/* What the wording files share. */
#pragma once

#include "base/text.h"
#include "report/finding.h"

static inline const char *cg_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* Such as "a 4000-byte heap block". */
void cg_phrase_buffer(struct cg_text *text, const struct cg_block *buffer);
/* Such as "8 bytes past the end of" that. */
void cg_phrase_position(struct cg_text *text, const struct cg_block *buffer, uintptr_t address);
/* The function at the finding's site. */
const char *cg_phrase_function(const struct cg_finding *finding);

/* Ends with the compute-sanitizer command for the suspects. */
void cg_phrase_device_advice(struct cg_text *text, const struct cg_finding *finding);

/* Each words one family of CG_PROBLEMS, in whole lines. */
typedef void cg_wording(struct cg_text *text, const struct cg_finding *finding, const char *call);
#define X(name, kind, family)                                                                      \
    cg_wording cg_word_##family; /* NOLINT(readability-redundant-declaration) */
CG_PROBLEMS(X)
#undef X
