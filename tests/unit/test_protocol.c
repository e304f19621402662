#include "runner.h"
#include "symbols/protocol.h"

#include <string.h>

static struct cg_message message;

static size_t write_request(void) {
    cg_message_start(&message, CG_REQUEST_FRAMES);
    cg_message_put_module(&message,
                          &(struct cg_module_identity){7, "/lib/a.so", "\1\0\2", 3, true});
    cg_message_put_text(&message, "last");
    return message.length;
}

START_TEST(fields_come_back) {
    ck_assert_uint_eq(cg_message_open(&message, write_request()), CG_REQUEST_FRAMES);
    struct cg_module_identity module = cg_message_module(&message);
    ck_assert(module.number == 7 && module.build_id_bytes == 3 && module.is_executable);
    ck_assert_str_eq(module.path, "/lib/a.so");
    ck_assert_mem_eq(module.build_id, "\1\0\2", 3);
    ck_assert_str_eq(cg_message_text(&message), "last");
    ck_assert(!message.is_broken);
}

START_TEST(every_cut_is_noticed) {
    for (size_t length = write_request(); length-- > 0;) {
        cg_message_open(&message, length);
        cg_message_module(&message);
        ck_assert_str_eq(cg_message_text(&message), "");
        ck_assert(message.is_broken);
    }
}

START_TEST(damage_never_leads_outside) {
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        size_t length = write_request();
        for (int hit = 0; hit < 3; hit++)
            message.bytes[next_random(&seed) % length] = (char)next_random(&seed);
        cg_message_open(&message, length);
        struct cg_module_identity module = cg_message_module(&message);
        ck_assert(strlen(module.path) + module.build_id_bytes < length);
        ck_assert(message.read_position <= length);
    }
}

START_TEST(another_version_has_no_type) {
    size_t length = write_request();
    message.bytes[0]++;
    ck_assert_uint_eq(cg_message_open(&message, length), 0);
}

START_TEST(a_message_does_not_outgrow_its_buffer) {
    static char text[CG_MESSAGE_BYTES];
    memset(text, 'x', sizeof text - 1);
    size_t length = write_request();
    cg_message_put_text(&message, text);
    ck_assert(message.is_broken && message.length == length);
}

Suite *test_suite(void) {
    return SUITE_OF("protocol", fields_come_back, every_cut_is_noticed, damage_never_leads_outside,
                    another_version_has_no_type, a_message_does_not_outgrow_its_buffer);
}
