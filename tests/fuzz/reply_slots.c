#include "replies.h"
#include "symbols/slots.c" // NOLINT(bugprone-suspicious-include): see replies.h
#include "target.h"

static bool is_whole(struct cg_formula formula) {
    return formula.terms && formula.count && formula.count <= CG_MAX_TERMS;
}

void check_slots_reply(struct cg_message *reply) {
    struct cg_slots table = {0};
    read_table(reply, &table);
    HOLDS(!reply->is_broken || !table.count);
    for (size_t i = 0; i < table.count; i++)
        HOLDS(is_whole(table.slots[i].address) && is_whole(table.slots[i].size));
}
