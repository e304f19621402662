#include "memory/guard.h"

#include "memory/vector.h"
#include "os/arch.h"
#include "os/os.h"

enum {
    WORD = sizeof(uint64_t),
    PAIR = sizeof(cg_word_pair)
};

uint64_t cg_guard_word;
const struct cg_vector_loops *cg_vector_loops = &cg_plain_loops;

static bool is_commonly_written(uint8_t byte) {
    static const uint8_t common[] = {0x80, 0xa5, 0xaa, 0xab, 0xad, 0xba, 0xbb, 0xbe,
                                     0xbf, 0xc0, 0xca, 0xcc, 0xcd, 0xdd, 0xde, 0xe0,
                                     0xee, 0xef, 0xf0, 0xf8, 0xfa, 0xfd, 0xfe, 0xff};
    for (size_t i = 0; i < sizeof common; i++)
        if (common[i] == byte)
            return true;
    return false;
}

void cg_guard_init(void) {
    if (__atomic_load_n(&cg_guard_word, __ATOMIC_ACQUIRE))
        return;
    if (cg_has_wide_vectors())
        cg_vector_loops = &cg_wide_loops;
    uint64_t seed = cg_random();
    uint64_t word = 0;
    for (int i = 0; i < WORD; i++) {
        uint8_t byte = (uint8_t)(seed >> 8 * i) | 0x80;
        while (is_commonly_written(byte))
            byte = (uint8_t)(byte + 37) | 0x80;
        word = word << 8 | byte;
    }
    uint64_t unset = 0;
    __atomic_compare_exchange_n(&cg_guard_word, &unset, word, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
}

static uint8_t byte_at(uintptr_t address) {
    return (uint8_t)(cg_guard_word >> address % WORD * 8);
}

/* The pattern as a little-endian load from this address sees it. */
static uint64_t word_at(uintptr_t address) {
    unsigned shift = address % WORD * 8;
    return cg_guard_word >> shift | cg_guard_word << (-shift & 63);
}

void cg_guard_fill(uintptr_t start, size_t bytes) {
    uintptr_t end = start + bytes;
    if (bytes >= CG_VECTOR_LEAST_BYTES) {
        cg_vector_loops->fill(start, bytes, word_at(start), word_at(end));
    } else if (bytes >= WORD) {
        for (uintptr_t at = start; at + WORD < end; at += WORD)
            *cg_word_at(at) = word_at(start);
        *cg_word_at(end - WORD) = word_at(end);
    } else {
        for (uintptr_t at = start; at < end; at++)
            *(volatile uint8_t *)at = byte_at(at);
    }
}

CG_HOT bool cg_guard_is_whole(uintptr_t start, size_t bytes) {
    uintptr_t end = start + bytes;
    uint64_t differences = 0;
    if (bytes >= CG_VECTOR_LEAST_BYTES)
        return cg_vector_loops->repeats(start, bytes, word_at(start), word_at(end));
    if (bytes >= WORD) {
        for (uintptr_t at = start; at + WORD < end; at += WORD)
            differences |= *cg_word_at(at) ^ word_at(start);
        differences |= *cg_word_at(end - WORD) ^ word_at(end);
    } else {
        for (uintptr_t at = start; at < end; at++)
            differences |= *(const uint8_t *)at ^ byte_at(at);
    }
    return !differences;
}

CG_NOINLINE static bool each_guard_is_whole(const struct cg_block *block) {
    return cg_guard_is_whole(block->start - block->front_guard_bytes, block->front_guard_bytes) &&
           cg_guard_is_whole(cg_block_end(block), block->back_guard_bytes);
}

CG_HOT bool cg_guards_are_whole(const struct cg_block *block) {
    uintptr_t front = block->start - block->front_guard_bytes, back = cg_block_end(block);
    if (CG_LIKELY(block->front_guard_bytes == CG_VECTOR_RUN_BYTES &&
                  block->back_guard_bytes == CG_VECTOR_RUN_BYTES))
        return cg_vector_loops->both_repeat(front, word_at(front), back, word_at(back));
    return each_guard_is_whole(block);
}

static bool is_expected(uint8_t byte, uintptr_t address, bool allows_nan) {
    return byte == byte_at(address) || (allows_nan && byte == CG_NAN_BYTE);
}

static bool find_damage(uintptr_t start, size_t bytes, const void *contents, bool allows_nan,
                        struct cg_damage *damage) {
    if (cg_guard_is_whole((uintptr_t)contents, bytes))
        return false;
    const volatile uint8_t *now = contents;
    size_t first = 0;
    while (allows_nan && first + WORD <= bytes &&
           *cg_word_at((uintptr_t)contents + first) == UINT64_MAX)
        first += WORD;
    while (first < bytes && is_expected(now[first], start + first, allows_nan))
        first++;
    if (first == bytes)
        return false; /* it is NaN, or another thread repaired it meanwhile */
    size_t last = bytes - 1;
    while (last > first && is_expected(now[last], start + last, allows_nan))
        last--;
    *damage = (struct cg_damage){.first = start + first, .last = start + last};
    damage->sample_bytes = (uint8_t)cg_min(last - first + 1, CG_DAMAGE_SAMPLE_BYTES);
    for (size_t i = 0; i < damage->sample_bytes; i++)
        damage->sample[i] = now[first + i];
    return true;
}

bool cg_guard_find_damage(uintptr_t start, size_t bytes, const void *contents,
                          struct cg_damage *damage) {
    return find_damage(start, bytes, contents, false, damage);
}

bool cg_guard_seems_broken(uintptr_t start, size_t bytes) {
    uint64_t buffer[4096 / WORD + 1];
    char *contents = (char *)buffer + start % WORD;
    bytes = cg_min(bytes, sizeof buffer - WORD);
    long copied = cg_read_through_kernel(contents, start, bytes);
    if (copied < 0)
        return copied != -EFAULT;
    return !cg_guard_is_whole((uintptr_t)contents, (size_t)copied);
}

bool cg_guard_take_damage(uintptr_t start, size_t bytes, struct cg_damage *damage) {
    if (!cg_guard_find_damage(start, bytes, (const void *)start, damage))
        return false;
    cg_guard_fill(start, bytes);
    return true;
}

/* The stores are volatile so that the compiler does not turn them into a memset. */
void cg_nan_fill(uintptr_t start, size_t bytes) {
    uintptr_t at = start;
    for (; at + PAIR <= start + bytes; at += PAIR)
        *(volatile cg_word_pair *)at = (cg_word_pair){UINT64_MAX, UINT64_MAX};
    for (; at < start + bytes; at++)
        *(volatile uint8_t *)at = CG_NAN_BYTE;
}

void cg_freed_fill(uintptr_t start, size_t bytes) {
    if (cg_fills_with_nan())
        cg_nan_fill(start, bytes);
    else
        cg_guard_fill(start, bytes);
}

bool cg_freed_find_damage(uintptr_t start, size_t bytes, struct cg_damage *damage) {
    return cg_freed_find_damage_in(start, bytes, (const void *)start, damage);
}

bool cg_freed_find_damage_in(uintptr_t start, size_t bytes, const void *contents,
                             struct cg_damage *damage) {
    return find_damage(start, bytes, contents, cg_fills_with_nan(), damage);
}
