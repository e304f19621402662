/* What the library and the debug-information helper say to each other. Each request and each reply
 * is one packet on the helper's standard input: the version, the request type, then its fields.
 *
 *   request    fields                                  reply
 *   FRAMES     module, offset                          count, each name, file and line
 *   DEMANGLE   name, whether to keep the parameters    name
 *   SLOTS      module, offset                          a cg_slots, then each cg_slot
 *   GLOBAL     module, offset                          a cg_global, with offsets for addresses
 *
 * An empty text stands for "unknown". Nothing here calls malloc. */
#pragma once

#include "symbols/variables.h"

enum {
    CG_PROTOCOL_VERSION = 5,
    CG_MESSAGE_BYTES = 128 * 1024,
    CG_NAME_BYTES = 1024,            /* of a frame's name, with its NUL */
    CG_LINKER_NAME_BYTES = 16 * 1024 /* of a name to demangle, and of the answer */
};

enum cg_request_type {
    CG_REQUEST_FRAMES = 1,
    CG_REQUEST_DEMANGLE,
    CG_REQUEST_SLOTS,
    CG_REQUEST_GLOBAL,
    CG_REQUEST_GLOBAL_IN_FULL,
};

/* Writing or reading past the end sets `is_broken`, which stays set; reads then give 0 or "". So
 * one look at it, after the last field, is enough. */
struct cg_message {
    size_t length;
    size_t read_position;
    bool is_broken;
    char bytes[CG_MESSAGE_BYTES];
};

struct cg_module_identity {
    uint64_t number; /* the same number always means the same file */
    const char *path;
    const void *build_id;
    size_t build_id_bytes;
    bool is_executable;
};

void cg_message_start(struct cg_message *message, enum cg_request_type type);
void cg_message_put_number(struct cg_message *message, uint64_t number);
void cg_message_put_text(struct cg_message *message, const char *text);
void cg_message_put_term(struct cg_message *message, struct cg_term term);
void cg_message_put_module(struct cg_message *message, const struct cg_module_identity *module);

/* Starts on the `length` bytes just received. Returns their type, or 0 for another version. */
uint64_t cg_message_open(struct cg_message *message, size_t length);
uint64_t cg_message_number(struct cg_message *message);
struct cg_term cg_message_term(struct cg_message *message);
/* These point into the message. */
const char *cg_message_text(struct cg_message *message);
struct cg_module_identity cg_message_module(struct cg_message *message);
