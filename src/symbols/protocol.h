/* What the library and the debug-information helper say to each other: one packet each way, on the
 * helper's standard input. A reply is an answer and all that it points to. While it travels, its
 * pointers count from its start. Nothing here calls malloc. */
#pragma once

#include "symbols/arrays.h"
#include "symbols/instruction.h"
#include "symbols/symbols.h"
#include "symbols/variables.h"

enum {
    CG_PROTOCOL_VERSION = 8,     /* an upgrade may replace the helper under a running program */
    CG_REPLY_BYTES = 192 * 1024, /* a socket's usual buffer holds 208 KiB */
    CG_SHORT_NAME_BYTES = 160,   /* of each of a variable's names */
    CG_NAME_BYTES = 1024,        /* of a frame's name, with its NUL */
    CG_LINKER_NAME_BYTES = 16 * 1024, /* of a name to demangle, and of the answer */
    CG_BUILD_ID_BYTES = 64
};

enum cg_question {
    CG_ASK_FRAMES,
    CG_ASK_SLOTS,
    CG_ASK_GLOBAL,
    CG_ASK_GLOBAL_IN_FULL,
    CG_ASK_SHORT_NAME,
    CG_ASK_FULL_NAME,
    CG_ASK_ARRAYS,
    CG_ASK_STATIC_ARRAYS, /* the address is a page of the list */
    CG_ASK_INSTRUCTION,
    CG_ASK_INSTRUCTION_ENDING, /* with the byte at the address */
    CG_QUESTION_COUNT
};

/* Offsets in thread-local storage are asked about as addresses from here on. */
#define CG_THREAD_LOCAL_BASE ((uint64_t)1 << 62)

/* An address in a module's file. */
struct cg_subject {
    uint64_t address;
    uint64_t number; /* the same number always means the same file */
    bool is_executable;
    uint8_t build_id_bytes, build_id[CG_BUILD_ID_BYTES];
};

struct cg_request {
    uint64_t version;
    enum cg_question question;
    struct cg_subject subject;
    char text[CG_LINKER_NAME_BYTES]; /* the module's path, or the name to demangle */
};

struct cg_answer {
    /* The library's own. Only the generation changes once others can see the answer. */
    _Atomic unsigned generation;
    enum cg_question question;
    struct cg_answer *next;
    union {
        struct {
            struct cg_frame *frames;
            size_t frame_count;
        };
        struct cg_slots slots;
        struct cg_global global; /* the helper gives addresses in the file */
        struct cg_array_layouts arrays;
        const char *name;
        struct cg_instruction instruction; /* of no length, if it could not be decoded */
    };
};

struct cg_reply {
    size_t used;  /* of the pool */
    bool is_full; /* something was left out */
    struct cg_answer answer;
    char pool[CG_REPLY_BYTES];
};

/* Each copies something into the pool, and returns what stands for a pointer to it. That is NULL
 * for an empty one, or if there is no room. A text is cut to `capacity`, with its NUL. */
void *cg_reply_add(struct cg_reply *reply, const void *bytes, size_t count);
const char *cg_reply_add_text(struct cg_reply *reply, const char *text, size_t capacity);

/* Copies a reply that was received into lasting memory. NULL if it is damaged. */
struct cg_answer *cg_reply_keep(enum cg_question question, const void *bytes, size_t length);
