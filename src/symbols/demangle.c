#include "base/arena.h"
#include "base/text.h"
#include "symbols/helper.h"
#include "symbols/symbols.h"
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
    BUCKET_BITS = 10
};

/* Never changed once listed, so readers need no lock. */
struct answer {
    struct answer *next;
    const char *linker_name;
    bool with_parameters;
    const char *readable;
};

static struct answer *_Atomic buckets[1 << BUCKET_BITS];

static struct answer *_Atomic *bucket_of(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return &buckets[cg_hash_bits(hash, BUCKET_BITS)];
}

static const char *recall(const char *name, bool with_parameters) {
    for (const struct answer *answer = *bucket_of(name); answer; answer = answer->next)
        if (answer->with_parameters == with_parameters && strcmp(answer->linker_name, name) == 0)
            return answer->readable;
    return NULL;
}

static const char *remember(const char *name, bool with_parameters, const char *readable) {
    struct answer *answer = cg_arena_alloc(sizeof *answer);
    name = cg_arena_copy_text(name, strlen(name));
    readable = *readable ? cg_arena_copy_text(readable, strlen(readable)) : name;
    if (!answer || !name || !readable)
        return NULL;
    *answer = (struct answer){NULL, name, with_parameters, readable};
    while (!atomic_compare_exchange_weak(bucket_of(name), &answer->next, answer))
        ;
    return readable;
}

static const char *ask(const char *name, bool with_parameters) {
    struct cg_message *request = cg_helper_begin(CG_REQUEST_DEMANGLE);
    if (!request)
        return NULL;
    cg_message_put_text(request, name);
    cg_message_put_number(request, with_parameters);
    struct cg_message *reply = cg_helper_ask();
    const char *readable = reply ? remember(name, with_parameters, cg_message_text(reply)) : NULL;
    cg_helper_end();
    return readable;
}

const char *cg_symbols_demangle(const char *name, bool with_parameters) {
    if (!name || !cg_starts_with(name, "_Z") || strlen(name) >= CG_LINKER_NAME_BYTES)
        return name;
    int saved = errno;
    const char *readable = recall(name, with_parameters);
    if (!readable)
        readable = ask(name, with_parameters);
    errno = saved;
    return readable ? readable : name;
}
