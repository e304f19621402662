/* The parts that sentences are made of, for the library and the command alike. */
#pragma once

#include "base/text.h"
#include "report/finding.h"
#include "symbols/symbols.h"

enum {
    CG_MAIN_FRAMES = 12, /* shown of the stack at fault, and of its buffer's */
    CG_OTHER_FRAMES = 3
};

static inline const char *cg_plural(size_t count) {
    return count == 1 ? "" : "s";
}

#define CG_WITH_EXACT "run again with exact=1 in CUGUARD_OPTIONS"
#define CG_LINE_PREFIX "==%d== cuguard: "
#define CG_CALLED_FROM "called from"
#define CG_FREED_AT "freed at"
#define CG_BYTES_WRITTEN "bytes written there:"
#define CG_TO_SUPPRESS "To suppress this finding"
#define CG_NO_FINDINGS "no findings"
#define CG_NOT_CHECKED "Not checked: "
#define CG_NO_KERNEL_RAN " The GPU was simulated: no kernel ran."
#define CG_WITHIN "that line had reached"
#define CG_POOL_BLOCKS "the blocks of a pool"
#define CG_THE_HEAP "the heap"
#define CG_MALLOC_BELONGS_TO "malloc belongs to "
#define CG_WAS_SIMULATED "the GPU was simulated"

/* Terminal escapes. */
#define CG_BOLD "\033[1m"
#define CG_ALARM "\033[1;31m"
#define CG_PLAIN "\033[0m"

struct cg_call_facts {
    const char *role; /* its key; NULL for a call that is merely recent */
    const char *call, *kernel;
    uint64_t bytes, count;
    int result;
};

/* "probable HOST bug: overrun". A note's label takes the place of the verdict. */
void cg_phrase_title(struct cg_text *text, const char *label, const char *origin, const char *kind,
                     bool is_guess);
/* "solver.c:12 in step", or for zeros "an unknown place". */
void cg_phrase_frame(struct cg_text *text, struct cg_frame frame, bool in_colour);
/* Ends a line with the first frame, then adds its source line, unless empty, and its callers. */
void cg_phrase_stack(struct cg_text *text, const struct cg_frame *frames, size_t count,
                     const char *source, bool is_main, bool in_colour);
/* "held by cudaMalloc, 96 bytes in 2 blocks" */
void cg_phrase_call(struct cg_text *text, struct cg_call_facts facts);
/* The heading for the place that a buffer in that space comes from. */
const char *cg_phrase_allocated(const char *space);

/* "uploads (tried 10 of 100)". What is not known is NULL or 0. */
void cg_phrase_blind_spot(struct cg_text *text, const char *what, const char *detail,
                          uint64_t skipped, uint64_t total);
void cg_phrase_calls_checked(struct cg_text *text, const char *before, uint64_t calls);
/* The sentences of a summary on what did not count as a finding. */
void cg_phrase_asides(struct cg_text *text, uint64_t suspicions, uint64_t notes,
                      uint64_t suppressed, uint64_t suppressions_used);

void cg_phrase_count(struct cg_text *text, const char *before, uint64_t count, const char *one,
                     const char *many);
/* The same after a space, or nothing for 0. */
void cg_phrase_if_any(struct cg_text *text, uint64_t count, const char *one, const char *many);
/* Such as "96 B" or "3.0 MiB". */
void cg_phrase_size(struct cg_text *text, uint64_t bytes);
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

/* Those two, for a buffer that has an array. */
void cg_phrase_array(struct cg_text *text, const struct cg_block *buffer);
void cg_phrase_array_position(struct cg_text *text, const struct cg_block *buffer,
                              uintptr_t address);
/* These follow any buffer: " at offset 8" or ", from a(2)"; ", 2 elements past its end". */
void cg_phrase_start(struct cg_text *text, const struct cg_block *buffer, uintptr_t address);
void cg_phrase_past_end(struct cg_text *text, const struct cg_block *buffer, size_t bytes);
void cg_phrase_before_start(struct cg_text *text, const struct cg_block *buffer, size_t bytes);

/* For a device finding, what comes before the compute-sanitizer command. */
void cg_phrase_device_advice(struct cg_text *text, const struct cg_finding *finding);

/* Each words one family of CG_PROBLEMS, in whole lines. */
typedef void cg_wording(struct cg_text *text, const struct cg_finding *finding, const char *call);
#define X(name, kind, family)                                                                      \
    cg_wording cg_word_##family; /* NOLINT(readability-redundant-declaration) */
CG_PROBLEMS(X)
#undef X

/* Spells out the characters from that offset on that a terminal would obey, and bytes that are not
 * UTF-8. `kept` lists the sequences that may stay, and ends with NULL; or is NULL. */
void cg_phrase_spell_out(struct cg_text *text, size_t from, const char *const *kept);
void cg_phrase_name(struct cg_text *text, const char *name);
