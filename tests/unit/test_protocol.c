#include "runner.h"
#include "symbols/protocol.h"

static struct cg_reply reply;

static size_t write_slots(void) {
    const struct cg_term term = {.operand = 40};
    const struct cg_formula formula = {cg_reply_add(&reply, &term, sizeof term), 1};
    const struct cg_slot slot = {formula, formula, CG_TENURE_SOLE,
                                 .names.name = cg_reply_add_text(&reply, "buffer", 4)};
    reply.answer.slots.function = cg_reply_add_text(&reply, "main", CG_NAME_BYTES);
    reply.answer.slots.slots = cg_reply_add(&reply, &slot, sizeof slot);
    reply.answer.slots.count = 1;
    return sizeof reply.answer + reply.used;
}

START_TEST(fields_come_back) {
    const struct cg_answer *answer = cg_reply_keep(CG_ASK_SLOTS, &reply.answer, write_slots());
    ck_assert(answer && answer->slots.count == 1);
    ck_assert_str_eq(answer->slots.function, "main");
    const struct cg_slot *slot = answer->slots.slots;
    ck_assert(slot->size.terms->operand == 40 && slot->tenure == CG_TENURE_SOLE);
    ck_assert_str_eq(slot->names.name, "buf");
    ck_assert_ptr_null(slot->names.type);
}

START_TEST(every_cut_is_noticed) {
    for (size_t length = write_slots(); length-- > 0;)
        ck_assert_ptr_null(cg_reply_keep(CG_ASK_SLOTS, &reply.answer, length));
}

START_TEST(equal_things_are_stored_once) {
    const char *first = cg_reply_add_text(&reply, "int[10]", CG_NAME_BYTES);
    ck_assert(first && first != cg_reply_add_text(&reply, "int[1]", CG_NAME_BYTES));
    ck_assert(first == cg_reply_add_text(&reply, "int[10]", CG_NAME_BYTES));
}

START_TEST(a_reply_does_not_outgrow_its_buffer) {
    static char bytes[CG_REPLY_BYTES];
    size_t length = write_slots();
    ck_assert_ptr_null(cg_reply_add(&reply, bytes, sizeof bytes));
    ck_assert(reply.is_full && sizeof reply.answer + reply.used == length);
}

Suite *test_suite(void) {
    return SUITE_OF("protocol", fields_come_back, every_cut_is_noticed,
                    equal_things_are_stored_once, a_reply_does_not_outgrow_its_buffer);
}
