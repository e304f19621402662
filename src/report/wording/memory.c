/* The sentences for copies, stores and releases. */
#include "report/wording/phrases.h"

void cg_word_copy(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    const struct cg_access *access = &finding->access;
    bool writes = access->kind == CG_ACCESS_WRITE;
    size_t excess = finding->excess_bytes;
    cg_text_format(text, "%s would %s ", call, writes ? "write" : "read");
    cg_phrase_bytes(text, access->bytes);
    cg_text_put(text, writes ? " into " : " from ");
    if (finding->problem == CG_COPY_OF_NULL) {
        if (access->start)
            cg_text_format(text, "0x%lx, ", access->start);
        cg_phrase_null(text, access->start);
        cg_text_put(text, ".\n");
        return;
    }
    if (finding->problem == CG_COPY_OF_UNMAPPED) {
        cg_text_format(text, "0x%lx, where neither the host nor the device has usable memory.\n",
                       access->start);
        return;
    }
    if (finding->problem == CG_COPY_OF_RETURNED) {
        cg_text_put(text, "the frame of a function that has returned.\n");
        return;
    }
    if (finding->problem == CG_COPY_PAST_ROOM) {
        cg_text_format(text, "%s, which has room for at most %zu before %s.\n",
                       finding->buffer.space == CG_SPACE_STACK ? "a local" : "a global",
                       finding->buffer.size,
                       finding->buffer.space == CG_SPACE_STACK
                           ? "its frame's saved registers and return address"
                           : "the end of its segment");
        return;
    }
    cg_phrase_buffer(text, &finding->buffer);
    if (finding->buffer.size)
        cg_phrase_start(text, &finding->buffer, access->start);
    if (finding->problem == CG_COPY_PAST_END)
        cg_phrase_past_end(text, &finding->buffer, excess);
    if (finding->problem == CG_COPY_BEFORE_START)
        cg_phrase_before_start(text, &finding->buffer, excess);
    if (finding->problem == CG_COPY_PAST_REGISTRATION)
        cg_text_format(text, ", %zu byte%s past the end of what is registered", excess,
                       cg_plural(excess));
    if (finding->problem == CG_COPY_TO_READ_ONLY)
        cg_text_put(text, ", which is read-only");
    cg_text_put(text, ".\n");
    if (finding->problem == CG_COPY_OVER_OWNER)
        cg_text_put(text,
                    "That would replace the object's own pointers. Its data was probably meant.\n");
    else if (finding->problem == CG_COPY_OF_POISONED)
        cg_text_put(text, "Some of those bytes are poisoned for ASan, like a vector's spare "
                          "capacity or a pool's free space.\n");
    else if (finding->strength == CG_SUSPECTED && writes && cg_finding_is_of_message(finding))
        cg_text_put(text, "That is not proven: the message may be shorter than the count.\n");
    else if (finding->strength == CG_SUSPECTED && finding->buffer.space == CG_SPACE_STACK)
        cg_text_put(text, "That is not proven: the compiler may have lent the variable's place to "
                          "a larger object.\n");
    if (access->bytes > PTRDIFF_MAX)
        cg_text_put(text, "The size is a negative number, or its arithmetic overflowed.\n");
}

void cg_word_wrong_space(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    bool is_device = finding->buffer.space == CG_SPACE_DEVICE;
    cg_text_format(text, "%s was told that its %s is on the %s, but it is ", call,
                   finding->access.kind == CG_ACCESS_WRITE ? "destination" : "source",
                   is_device ? "host" : "device");
    cg_phrase_buffer(text, &finding->buffer);
    cg_text_put(text,
                finding->strength != CG_PROVEN ? ". This driver copied it all the same.\n" : ".\n");
}

void cg_word_damage(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    (void)call;
    static const char *const writers[] = {[CG_ORIGIN_HOST] = "Host code",
                                          [CG_ORIGIN_DEVICE] = "A kernel",
                                          [CG_ORIGIN_UNKNOWN] = "Host code or a kernel"};
    const struct cg_damage *damage = &finding->damage;
    size_t count = damage->last - damage->first + 1;
    bool fills_guard =
        damage->last + 1 >= cg_block_end(&finding->buffer) + finding->buffer.back_guard_bytes;
    cg_text_format(text, "%s%s wrote %s%zu byte%s, starting ", writers[finding->origin],
                   finding->is_guess ? " probably" : "", fills_guard ? "at least " : "", count,
                   cg_plural(count));
    cg_phrase_position(text, &finding->buffer, damage->first);
    cg_text_put(text, ".\n");
    if (damage->neighbour)
        cg_text_format(text,
                       "Which block it left is a guess: those bytes are also just %s another.\n",
                       damage->first < finding->buffer.start ? "after" : "before");
    if (finding->origin == CG_ORIGIN_DEVICE && finding->is_guess)
        cg_text_put(text, "The guard broke across a launch that was given this block; host code "
                          "running meanwhile could have done it too.\n");
}

void cg_word_access(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    (void)call;
    static const char *const verbs[] = {"accessed memory", "read", "wrote"};
    const struct cg_access *access = &finding->access;
    cg_text_format(text, "Host code %s%s ",
                   finding->problem == CG_ACCESS_TO_DEVICE ? "dereferenced a device pointer: it "
                                                           : "",
                   verbs[access->kind]);
    if (access->bytes)
        cg_text_format(text, "%zu byte%s ", access->bytes, cg_plural(access->bytes));
    cg_phrase_position(text, &finding->buffer, access->start);
    cg_text_put(text, finding->problem == CG_ACCESS_TO_DEVICE ? ", which only the GPU can reach.\n"
                                                              : ".\n");
    if (finding->strength == CG_SUSPECTED)
        cg_text_put(text, "That is not proven: tuned code may read bytes that it does not use.\n");
}

/* The detail, if there is one, qualifies the count of bytes. */
void cg_word_libc_call(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    const struct cg_access *access = &finding->access;
    const struct cg_block *buffer = &finding->buffer;
    bool writes = access->kind == CG_ACCESS_WRITE;
    size_t excess = finding->excess_bytes;
    const char *verb = !writes ? "would read" : finding->stopped ? "would write" : "wrote";
    cg_text_format(text, "%s %s %s", call, verb, finding->detail ? finding->detail : "");
    cg_phrase_bytes(text, access->bytes);
    cg_text_put(text, writes ? " into " : " from ");
    if (buffer->space == CG_SPACE_STACK && !buffer->name) {
        cg_text_format(text,
                       "a local, which has room for at most %zu before its frame's saved "
                       "registers and return address.\n",
                       buffer->size);
        return;
    }
    cg_phrase_buffer(text, buffer);
    cg_phrase_start(text, buffer, access->start);
    if (excess && access->start < buffer->start)
        cg_phrase_before_start(text, buffer, excess);
    else if (excess)
        cg_phrase_past_end(text, buffer, excess);
    cg_text_put(text, ".\n");
    if (finding->is_mpis_own)
        cg_text_put(text, "The block and the call are both the MPI library's own.\n");
    if (access->bytes > PTRDIFF_MAX)
        cg_text_put(text, "The size is a negative number, or its arithmetic overflowed.\n");
}

/* For a wrong function, the detail is the right one. */
void cg_word_free(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s was given ", call);
    if (finding->problem == CG_FREE_OF_UNKNOWN) {
        cg_text_format(text, "0x%lx, which is not a block that it can release.\n",
                       finding->access.start);
        return;
    }
    if (finding->problem == CG_INTERIOR_FREE) {
        cg_text_put(text, "a pointer ");
        cg_phrase_position(text, &finding->buffer, finding->access.start);
    } else {
        cg_phrase_buffer(text, &finding->buffer);
    }
    if (finding->problem == CG_DOUBLE_FREE)
        cg_text_put(text, finding->strength != CG_PROVEN ? ", which ended with its context"
                                                         : " a second time");
    if (finding->problem == CG_FREE_WHILE_REGISTERED)
        cg_text_put(text, " that is still registered with the driver");
    if (finding->problem == CG_WRONG_FREE && finding->detail)
        cg_text_format(text, ", which only %s can release", finding->detail);
    if (finding->problem == CG_WRONG_FREE && !finding->detail)
        cg_text_put(text, ", which is not an allocation and must not be freed");
    cg_text_put(text, ".\n");
}

/* The detail is ASan's name for the error. */
void cg_word_asan(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    (void)call;
    cg_text_format(text, "AddressSanitizer reported %s; its report is above.\n", finding->detail);
}
