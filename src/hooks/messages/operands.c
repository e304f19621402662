#include "hooks/messages/operands.h"

#include <limits.h>

struct reading {
    const struct cg_message_call *call;
    const struct cg_dialect *dialect;
    int rank, ranks;
    bool has_place; /* a constant, so that the other calls get short code of their own */
};

/* The elements that an operand uses, counted from its buffer's address. */
struct elements {
    int64_t first, end, count;
};

CG_INLINE int64_t listed(const struct reading *reading, size_t position, int index) {
    const void *list = (const void *)reading->call->words[position];
    if (!list)
        return 0;
    return reading->call->entry->has_large_counts ? ((const int64_t *)list)[index]
                                                  : ((const int *)list)[index];
}

static struct elements listed_elements(struct reading reading, const struct cg_operand *operand) {
    struct elements all = {INT64_MAX, INT64_MIN, 0};
    for (int rank = 0; rank < reading.ranks; rank++) {
        int64_t count = listed(&reading, operand->count, rank);
        int64_t first =
            operand->displacements ? listed(&reading, operand->displacements, rank) : all.count;
        if (count <= 0)
            continue;
        all.first = first < all.first ? first : all.first;
        all.end = first + count > all.end ? first + count : all.end;
        all.count += count;
    }
    return all;
}

CG_INLINE struct elements elements_of(const struct reading *reading,
                                      const struct cg_operand *operand) {
    uintptr_t word = reading->call->words[operand->count];
    int64_t count = reading->call->entry->has_large_counts ? (int64_t)word : (int)word;
    if (!reading->has_place)
        return (struct elements){0, count, count};
    if (operand->shares == CG_LISTED_SHARES)
        return listed_elements(*reading, operand);
    if (operand->shares == CG_OWN_OF_LIST)
        count = listed(reading, operand->count, reading->rank);
    if (operand->shares == CG_SHARE_FOR_EACH_RANK &&
        __builtin_mul_overflow(count, reading->ranks, &count))
        count = INT64_MAX;
    return (struct elements){0, count, count};
}

CG_INLINE bool is_used(const struct reading *reading, const struct cg_operand *operand) {
    const uintptr_t *words = reading->call->words;
    bool is_root = reading->rank == (int)words[reading->call->entry->row->root];
    return operand->buffer && words[operand->buffer] != reading->dialect->in_place &&
           !(operand->peer && (int)words[operand->peer] == reading->dialect->no_peer) &&
           !(operand->matched && reading->dialect->is_from_no_peer(words[operand->matched])) &&
           (!reading->has_place || operand->ranks == CG_AT_ALL ||
            is_root == (operand->ranks == CG_AT_ROOT));
}

/* A negative count or a null type is the library's to refuse. */
CG_INLINE void add_part(const struct reading *reading, const struct cg_operand *operand, bool reads,
                        bool writes, struct cg_message *message) {
    if (!is_used(reading, operand))
        return;
    const struct elements elements = elements_of(reading, operand);
    const struct cg_datatype *type =
        elements.count > 0 ? reading->dialect->datatype(reading->call->words[operand->type]) : NULL;
    if (!type || type->size <= 0)
        return;
    bool descends = type->extent < 0;
    size_t stride = (size_t)(descends ? -type->extent : type->extent);
    size_t places = (size_t)(elements.end - elements.first);
    size_t span = cg_size_add(cg_size_multiply(places - 1, stride), (size_t)type->true_span);
    uintptr_t start =
        reading->call->words[operand->buffer] + (uintptr_t)type->true_start +
        (uintptr_t)(descends ? elements.end - 1 : elements.first) * (uintptr_t)type->extent;
    bool has_holes = places != (size_t)elements.count;
    struct cg_message_part *part = &message->parts[message->part_count++];
    part->side.claim = CG_CLAIM_EITHER;
    part->side.extent = cg_extent_linear(start, span);
    const struct cg_message_row *row = reading->call->entry->row;
    bool is_limit = writes && type->is_basic && !row->communicator && !row->is_one_sided &&
                    operand->count != row->sends.count && elements.count <= INT_MAX;
    part->spill_unit = is_limit ? stride : 0;
    part->spill = 0;
    part->reads = reads;
    part->writes = writes;
    part->has_gaps =
        has_holes || type->size != type->true_span || (places > 1 && stride != (size_t)type->size);
    part->scattered_bytes = has_holes ? span : type->has_addresses ? (size_t)type->true_span : 0;
}

CG_INLINE bool depends_on_place(const struct cg_message_row *row) {
    return row->communicator &&
           (row->root || row->sends.shares || row->receives.shares || row->receives.ranks);
}

CG_INLINE bool read_row(const struct cg_message_call *call, const struct cg_dialect *dialect,
                        struct cg_message *message, bool has_place) {
    const struct cg_message_row *row = call->entry->row;
    struct reading reading = {call, dialect, 0, 1, has_place};
    message->part_count = 0;
    if (!(row->sends.buffer || row->receives.buffer) ||
        (has_place &&
         !dialect->place_in(call->words[row->communicator], &reading.rank, &reading.ranks))) {
        cg_count(CG_COUNT_UNREAD_MESSAGES);
        return false;
    }
    add_part(&reading, &row->sends, true, false, message);
    /* In place, a rank's own share is only read. */
    bool is_in_place = call->words[row->sends.buffer] == dialect->in_place;
    add_part(&reading, &row->receives, is_in_place, !(is_in_place && row->receives.shares),
             message);
    return true;
}

CG_HOT bool cg_message_read(const struct cg_message_call *call, const struct cg_dialect *dialect,
                            struct cg_message *message) {
    return depends_on_place(call->entry->row) ? read_row(call, dialect, message, true)
                                              : read_row(call, dialect, message, false);
}
