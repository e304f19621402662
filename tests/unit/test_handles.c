/* The simulator's objects are not in the heap, as the real driver's may be. */
#include "asan/asan.h"
#include "check/lifetime/handles.h"
#include "heap/heap.h"
#include "report/report.h"
#include "runner.h"

enum {
    VALUE = 1 << 20
};

static struct cg_block object;
static size_t stops;

void cg_report(const struct cg_finding *finding) {
    stops += finding->stopped;
}

bool cg_heap_find(uintptr_t address, struct cg_block *block) {
    *block = object;
    return cg_block_holds(block, address);
}

bool cg_asan_find(uintptr_t address, struct cg_block *block) {
    return cg_heap_find(address, block);
}

START_TEST(only_a_freed_object_stops_a_call) {
    const struct cg_call call = {.entry = "cuStreamDestroy"};
    cg_handle_destroyed(&call, VALUE, CG_STREAM);
    ck_assert_int_eq(cg_handles_check(&call, VALUE, CG_STREAM), CG_HANDLE_DOUBTED);
    object = (struct cg_block){.start = VALUE, .size = 64, .space = CG_SPACE_HEAP};
    ck_assert_int_eq(cg_handles_check(&call, VALUE, CG_STREAM), CG_HANDLE_DOUBTED);
    object.is_freed = true;
    ck_assert_int_eq(cg_handles_check(&call, VALUE, CG_STREAM), CG_HANDLE_REFUSED);
    cg_handle_made(&(struct cg_handle){.value = VALUE});
    ck_assert_int_eq(cg_handles_check(&call, VALUE, CG_STREAM), CG_HANDLE_GO);
    ck_assert_uint_eq(stops, 1);
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("handles", only_a_freed_object_stops_a_call);
}
