#include "report/wording.h"

#include "report/stack.h"

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void put_buffer(struct cg_text *text, const struct cg_block *buffer) {
    if (buffer->space == CG_SPACE_UNKNOWN) {
        cg_text_put(text, "memory that cuguard does not know");
    } else if (buffer->space == CG_SPACE_STACK || buffer->space == CG_SPACE_GLOBAL) {
        const char *noun = buffer->space == CG_SPACE_STACK ? "local" : "global";
        if (buffer->size)
            cg_text_format(text, "the %zu-byte %s", buffer->size, noun);
        else
            cg_text_format(text, "a %s", noun);
        if (buffer->name)
            cg_text_format(text, " '%s'", buffer->name);
        if (buffer->type)
            cg_text_format(text, " (%s)", buffer->type);
        if (buffer->function)
            cg_text_format(text, " of %s", buffer->function);
    } else if (buffer->space == CG_SPACE_MAPPING) {
        cg_text_put(text, "ordinary host memory");
    } else {
        cg_text_format(text, "a %s%zu-byte %s block", buffer->is_freed ? "freed " : "",
                       buffer->size, cg_space_name(buffer->space));
        if (buffer->name)
            cg_text_format(text, " '%s'", buffer->name);
    }
}

/* Formats the text before the buffer's description, then adds that. */
CG_PRINTF(3)
static void say(struct cg_text *text, const struct cg_finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cg_text_vformat(text, format, arguments);
    va_end(arguments);
    put_buffer(text, &finding->buffer);
}

static void word_copy(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    const struct cg_access *access = &finding->access;
    bool writes = access->kind == CG_ACCESS_WRITE;
    size_t excess = finding->excess_bytes;
    cg_text_format(text, "%s would %s %zu byte%s %s ", call, writes ? "write" : "read",
                   access->bytes, plural(access->bytes), writes ? "into" : "from");
    if (finding->problem == CG_COPY_OF_NULL) {
        cg_text_format(text, "a null pointer (0x%lx).\n", access->start);
        return;
    }
    if (finding->problem == CG_COPY_OF_UNMAPPED) {
        cg_text_format(text, "0x%lx, where neither the host nor the device has usable memory.\n",
                       access->start);
        return;
    }
    put_buffer(text, &finding->buffer);
    if (access->start > finding->buffer.start && finding->buffer.size)
        cg_text_format(text, " at offset %zu", access->start - finding->buffer.start);
    if (finding->problem == CG_COPY_PAST_END)
        cg_text_format(text, ", %zu byte%s past its end", excess, plural(excess));
    if (finding->problem == CG_COPY_BEFORE_START)
        cg_text_format(text, ", from %zu byte%s before its start", excess, plural(excess));
    if (finding->problem == CG_COPY_PAST_REGISTRATION)
        cg_text_format(text, ", %zu byte%s past the end of what is registered", excess,
                       plural(excess));
    if (finding->problem == CG_COPY_TO_READ_ONLY)
        cg_text_put(text, ", which is read-only");
    cg_text_put(text, ".\n");
    if (access->bytes > PTRDIFF_MAX)
        cg_text_put(text, "The size is a negative number, or its arithmetic overflowed.\n");
}

static void word_wrong_space(struct cg_text *text, const struct cg_finding *finding,
                             const char *call) {
    bool is_device = finding->buffer.space == CG_SPACE_DEVICE;
    say(text, finding, "%s was told that its %s is on the %s, but it is ", call,
        finding->access.kind == CG_ACCESS_WRITE ? "destination" : "source",
        is_device ? "host" : "device");
    cg_text_put(text, finding->is_note ? ". This driver copied it all the same.\n" : ".\n");
}

static void put_position(struct cg_text *text, const struct cg_finding *finding,
                         uintptr_t address) {
    const struct cg_block *buffer = &finding->buffer;
    if (buffer->space == CG_SPACE_UNKNOWN || !buffer->size)
        say(text, finding, "at 0x%lx, outside ", address);
    else if (address < buffer->start)
        say(text, finding, "%zu byte%s before the start of ", buffer->start - address,
            plural(buffer->start - address));
    else if (address == cg_block_end(buffer))
        say(text, finding, "just past the end of ");
    else if (address > cg_block_end(buffer))
        say(text, finding, "%zu bytes past the end of ", address - cg_block_end(buffer));
    else
        say(text, finding, "at offset %zu of ", address - buffer->start);
}

static void word_damage(struct cg_text *text, const struct cg_finding *finding) {
    static const char *const writers[] = {[CG_ORIGIN_HOST] = "Host code",
                                          [CG_ORIGIN_DEVICE] = "A kernel",
                                          [CG_ORIGIN_UNKNOWN] = "Host code or a kernel"};
    const struct cg_damage *damage = &finding->damage;
    size_t count = damage->last - damage->first + 1;
    bool fills_guard =
        damage->last + 1 >= cg_block_end(&finding->buffer) + finding->buffer.back_guard_bytes;
    cg_text_format(text, "%s%s wrote %s%zu byte%s, starting ", writers[finding->origin],
                   finding->is_guess ? " probably" : "", fills_guard ? "at least " : "", count,
                   plural(count));
    put_position(text, finding, damage->first);
    cg_text_put(text, ".\n");
    if (finding->origin == CG_ORIGIN_DEVICE && finding->is_guess)
        cg_text_put(text, "The guard broke across a launch that was given this block; host code "
                          "running meanwhile could have done it too.\n");
    if (finding->origin == CG_ORIGIN_HOST && finding->is_guess)
        cg_text_put(text, "Kernels ran meanwhile, but none was given this block.\n");
}

static void word_access(struct cg_text *text, const struct cg_finding *finding) {
    static const char *const verbs[] = {"accessed memory", "read", "wrote"};
    const struct cg_access *access = &finding->access;
    cg_text_format(text, "Host code %s ", verbs[access->kind]);
    if (access->bytes)
        cg_text_format(text, "%zu byte%s ", access->bytes, plural(access->bytes));
    put_position(text, finding, access->start);
    cg_text_put(text, finding->problem == CG_ACCESS_TO_DEVICE ? ", which only the GPU can reach.\n"
                                                              : ".\n");
}

/* For a wrong function, the detail is the right one. */
static void word_free(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s was given ", call);
    if (finding->problem == CG_FREE_OF_UNKNOWN) {
        cg_text_format(text, "0x%lx, which is not a block that it can release.\n",
                       finding->access.start);
        return;
    }
    if (finding->problem == CG_INTERIOR_FREE) {
        cg_text_put(text, "a pointer ");
        put_position(text, finding, finding->access.start);
    } else {
        put_buffer(text, &finding->buffer);
    }
    if (finding->problem == CG_DOUBLE_FREE)
        cg_text_put(text, finding->is_note ? ", which ended with its context" : " a second time");
    if (finding->problem == CG_FREE_WHILE_REGISTERED)
        cg_text_put(text, " that is still registered with the driver");
    if (finding->problem == CG_WRONG_FREE && finding->detail)
        cg_text_format(text, ", which only %s can release", finding->detail);
    if (finding->problem == CG_WRONG_FREE && !finding->detail)
        cg_text_put(text, ", which is never released by a call");
    cg_text_put(text, ".\n");
}

static void word_failure(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_put(text, call);
    if (finding->problem == CG_NEGATIVE_SIZE) {
        cg_text_format(
            text, " was asked for %ld bytes: the size is negative, or its arithmetic overflowed.\n",
            (long)finding->access.bytes);
        return;
    }
    if (finding->access.bytes)
        cg_text_format(text, " of %zu bytes", finding->access.bytes);
    if (finding->error)
        cg_text_format(text, " failed with %s (%d)", finding->error_name, finding->error);
    else
        cg_text_put(text, " failed");
    if (finding->problem == CG_FAILED_RESULT_USED)
        cg_text_put(text, ", and its result was used anyway");
    if (finding->problem == CG_IMPOSSIBLE_LAUNCH)
        cg_text_format(
            text, ": no GPU can run %ux%ux%u blocks of %ux%ux%u threads. The kernel did not run",
            finding->grid[0], finding->grid[1], finding->grid[2], finding->threads[0],
            finding->threads[1], finding->threads[2]);
    cg_text_put(text, ".\n");
}

static void word_kernel_fault(struct cg_text *text, const struct cg_finding *finding) {
    size_t suspects = finding->related_omitted;
    const char *kernel = NULL;
    struct cg_stack seen = {0};
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++) {
        if (related->role == CG_ROLE_ERROR_SEEN)
            cg_stack_resolve(&seen, related->site, related->entry);
        if (related->role != CG_ROLE_SUSPECT)
            continue;
        kernel = related->kernel;
        suspects++;
    }
    if (suspects == 1 && kernel)
        cg_text_format(text, "The kernel %s", cg_symbols_demangle(kernel, true));
    else
        cg_text_put(text, "A kernel");
    cg_text_format(text, " faulted with %s (%d).\n", finding->error_name, finding->error);
    if (seen.call[0])
        cg_text_format(text, "%s only returned the error and is innocent%s.\n", seen.call,
                       finding->host_buffers_intact ? "; its host buffers are intact" : "");
    if (suspects > 1)
        cg_text_format(text, "Launches from %zu sites were not known to be complete.\n", suspects);
    if (!suspects)
        cg_text_put(text, "cuguard did not see its launch.\n");
}

static void word_verdict(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->is_note)
        return;
    if (finding->stopped)
        cg_text_put(text, finding->problem <= CG_COPY_IN_WRONG_SPACE ? "The copy was stopped. "
                                                                     : "The call was stopped. ");
    if (finding->origin == CG_ORIGIN_HOST && !finding->is_guess)
        cg_text_put(text, "The GPU is not at fault.\n");
}

void cg_word_message(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    switch (finding->problem) {
    case CG_COPY_PAST_END:
    case CG_COPY_BEFORE_START:
    case CG_COPY_PAST_REGISTRATION:
    case CG_COPY_OF_FREED:
    case CG_COPY_OF_NULL:
    case CG_COPY_OF_UNMAPPED:
    case CG_COPY_TO_READ_ONLY:
        word_copy(text, finding, call);
        break;
    case CG_COPY_IN_WRONG_SPACE:
        word_wrong_space(text, finding, call);
        break;
    case CG_GUARD_DAMAGED:
    case CG_KERNEL_DAMAGED_GUARD:
    case CG_FREED_BLOCK_DAMAGED:
        word_damage(text, finding);
        break;
    case CG_ACCESS_OUTSIDE_BLOCK:
    case CG_ACCESS_OUTSIDE_LOCAL:
    case CG_ACCESS_TO_FREED:
    case CG_ACCESS_TO_DEVICE:
        word_access(text, finding);
        break;
    case CG_DOUBLE_FREE:
    case CG_INTERIOR_FREE:
    case CG_WRONG_FREE:
    case CG_FREE_OF_UNKNOWN:
    case CG_FREE_WHILE_REGISTERED:
        word_free(text, finding, call);
        break;
    case CG_FAILED_RESULT_USED:
    case CG_NEGATIVE_SIZE:
    case CG_IMPOSSIBLE_LAUNCH:
    case CG_CALL_FAILED:
        word_failure(text, finding, call);
        break;
    case CG_KERNEL_FAULT:
        word_kernel_fault(text, finding);
        break;
    case CG_ASAN_BAD_FREE:
    case CG_ASAN_STACK_OVERFLOW:
    case CG_ASAN_BAD_CALL:
    case CG_ASAN_BAD_ACCESS:
        cg_text_format(text, "AddressSanitizer reported %s; its report is above.\n",
                       finding->detail);
        break;
    }
    word_verdict(text, finding);
}

void cg_word_advice(struct cg_text *text, const struct cg_finding *finding) {
    bool is_damage =
        finding->problem == CG_GUARD_DAMAGED || finding->problem == CG_FREED_BLOCK_DAMAGED;
    if (is_damage && finding->origin == CG_ORIGIN_HOST)
        cg_text_put(
            text,
            "To stop at the store itself, rebuild with -fsanitize=address and keep cuguard.\n");
    if (finding->origin == CG_ORIGIN_UNKNOWN)
        cg_text_put(text, "To tell host from device, run again with exact=1, or rebuild with "
                          "-fsanitize=address.\n");
    if (finding->problem == CG_COPY_IN_WRONG_SPACE)
        cg_text_put(
            text,
            "Check the direction and the order of the arguments: the destination comes first.\n");
    if (finding->problem == CG_ACCESS_TO_DEVICE)
        cg_text_put(text,
                    "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged.\n");
    if (finding->problem == CG_FREE_WHILE_REGISTERED)
        cg_text_put(text, "Call cudaHostUnregister first.\n");
    if (finding->problem == CG_FAILED_RESULT_USED)
        cg_text_put(text, "Check that call's result.\n");
}
