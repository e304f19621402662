#include "symbols/protocol.h"

#include <string.h>

static void put(struct cg_message *message, const void *bytes, size_t count) {
    message->is_broken |= count > sizeof message->bytes - message->length;
    if (message->is_broken || !count)
        return;
    memcpy(message->bytes + message->length, bytes, count);
    message->length += count;
}

static const char *take(struct cg_message *message, size_t count) {
    message->is_broken |= count > message->length - message->read_position;
    if (message->is_broken)
        return NULL;
    message->read_position += count;
    return message->bytes + message->read_position - count;
}

void cg_message_start(struct cg_message *message, enum cg_request_type type) {
    message->length = message->read_position = 0;
    message->is_broken = false;
    cg_message_put_number(message, CG_PROTOCOL_VERSION);
    cg_message_put_number(message, type);
}

void cg_message_put_number(struct cg_message *message, uint64_t number) {
    put(message, &number, sizeof number);
}

void cg_message_put_text(struct cg_message *message, const char *text) {
    put(message, text, strlen(text) + 1);
}

void cg_message_put_term(struct cg_message *message, struct cg_term term) {
    put(message, &term, sizeof term);
}

void cg_message_put_module(struct cg_message *message, const struct cg_module_identity *module) {
    cg_message_put_number(message, module->number);
    cg_message_put_text(message, module->path);
    cg_message_put_number(message, module->build_id_bytes);
    put(message, module->build_id, module->build_id_bytes);
    cg_message_put_number(message, module->is_executable);
}

uint64_t cg_message_open(struct cg_message *message, size_t length) {
    message->is_broken = length > sizeof message->bytes;
    message->length = cg_min(length, sizeof message->bytes);
    message->read_position = 0;
    return cg_message_number(message) == CG_PROTOCOL_VERSION ? cg_message_number(message) : 0;
}

uint64_t cg_message_number(struct cg_message *message) {
    uint64_t number = 0;
    const char *bytes = take(message, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

struct cg_term cg_message_term(struct cg_message *message) {
    struct cg_term term = {0};
    const char *bytes = take(message, sizeof term);
    if (bytes)
        memcpy(&term, bytes, sizeof term);
    return term;
}

const char *cg_message_text(struct cg_message *message) {
    size_t unread = message->length - message->read_position;
    const char *text = take(message, strnlen(message->bytes + message->read_position, unread) + 1);
    return text ? text : "";
}

struct cg_module_identity cg_message_module(struct cg_message *message) {
    struct cg_module_identity module;
    module.number = cg_message_number(message);
    module.path = cg_message_text(message);
    module.build_id_bytes = cg_message_number(message);
    module.build_id = take(message, module.build_id_bytes);
    module.is_executable = cg_message_number(message);
    if (message->is_broken)
        module.build_id_bytes = 0;
    return module;
}
