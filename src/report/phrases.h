/* What the wording files share. */
#pragma once

#include "base/text.h"
#include "report/finding.h"

static inline const char *cg_plural(size_t count) {
    return count == 1 ? "" : "s";
}

#define CG_WITH_EXACT "run again with exact=1 in CUGUARD_OPTIONS"

/* Such as "96 bytes" or "3145728 bytes (3.0 MiB)". */
void cg_phrase_bytes(struct cg_text *text, uint64_t bytes);
/* An address just above 0, such as "12 bytes past a null pointer". */
void cg_phrase_null(struct cg_text *text, uintptr_t address);
/* "copy" or "memset". */
const char *cg_phrase_transfer(const struct cg_finding *finding);
/* Such as "a 4000-byte heap block". */
void cg_phrase_buffer(struct cg_text *text, const struct cg_block *buffer);
/* Such as "8 bytes past the end of" that. */
void cg_phrase_position(struct cg_text *text, const struct cg_block *buffer, uintptr_t address);
/* The function at the finding's site. */
const char *cg_phrase_function(const struct cg_finding *finding);

/* For a device finding, what comes before the compute-sanitizer command. */
void cg_phrase_device_advice(struct cg_text *text, const struct cg_finding *finding);

/* Each words one family of CG_PROBLEMS, in whole lines. */
typedef void cg_wording(struct cg_text *text, const struct cg_finding *finding, const char *call);
#define X(name, kind, family)                                                                      \
    cg_wording cg_word_##family; /* NOLINT(readability-redundant-declaration) */
CG_PROBLEMS(X)
#undef X
