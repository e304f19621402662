/* The reporter, on made-up findings and stacks. */
#include "report/output/as_json.h"
#include "report/output/json.h"
#include "report/wording/wording.h"
#include "runner.h"
#include <jansson.h>
#include <string.h>

#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)

static char buffer[64 * 1024];

static const struct cg_finding overrun = {
    .origin = CG_ORIGIN_HOST,
    .strength = CG_PROVEN,
    .problem = CG_COPY_PAST_END,
    .stopped = true,
    .entry = "cuMemcpyDtoH_v2",
    .buffer = {.start = 0x10000, .size = 4000, .space = CG_SPACE_HEAP},
    .access = {0x10000, 4096, CG_ACCESS_WRITE},
    .excess_bytes = 96,
};

static json_t *as_record(const struct cg_finding *finding, size_t capacity) {
    struct cg_text text = cg_text_in(buffer, capacity);
    cg_finding_as_json(&text, finding);
    ck_assert_ptr_eq(strchr(buffer, '\n'), buffer + text.length - 1);
    json_error_t error;
    json_t *record = json_loads(buffer, JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(record, "%s in %s", error.text, buffer);
    return record;
}

START_TEST(the_text_gives_buffer_count_and_verdict) {
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    cg_finding_as_text(&text, &overrun, false);
    ASSERT_HAS(buffer, "cuguard: HOST bug: transfer-overrun\n");
    ASSERT_HAS(buffer, "cuMemcpyDtoH would write 4096 bytes into a 4000-byte heap block, 96 bytes "
                       "past its end.\n");
    ASSERT_HAS(buffer, "The copy was stopped. The GPU is not at fault.\n");
    ck_assert_ptr_null(strchr(buffer, '\033'));
    cg_finding_as_text(&text, &overrun, true);
    ASSERT_HAS(buffer, "\033[");
}
END_TEST

START_TEST(the_record_gives_the_same_facts) {
    json_t *record = as_record(&overrun, sizeof buffer);
    const char *kind = NULL;
    const char *space = NULL;
    int version = 0, stopped = 0, excess = 0, size = 0;
    ck_assert_int_eq(json_unpack(record, "{s:i,s:s,s:b,s:i,s:{s:s,s:i,s:n}}", "version", &version,
                                 "kind", &kind, "stopped", &stopped, "excess_bytes", &excess,
                                 "buffer", "space", &space, "size", &size, "name"),
                     0);
    ck_assert(version == 1 && stopped && excess == 96 && size == 4000);
    ck_assert_str_eq(kind, "transfer-overrun");
    ck_assert_str_eq(space, "heap");
    json_decref(record);
}
END_TEST

START_TEST(every_problem_has_words_and_a_valid_record) {
#define X(name, kind, family) CG_##name,
    static const enum cg_problem problems[] = {CG_PROBLEMS(X)};
#undef X
    for (size_t i = 0; i < CG_COUNT(problems); i++) {
        struct cg_finding finding = overrun;
        finding.problem = problems[i];
        finding.origin = CG_ORIGIN_UNKNOWN;
        finding.stopped = false;
        json_t *record = as_record(&finding, sizeof buffer);
        ck_assert_uint_gt(json_string_length(json_object_get(record, "message")), 15);
        json_decref(record);
    }
}
END_TEST

START_TEST(a_handled_failure_has_a_readable_size) {
    const struct cg_finding note = {.problem = CG_CALL_FAILED,
                                    .origin = CG_ORIGIN_HOST,
                                    .strength = CG_SUSPECTED,
                                    .entry = "cuMemAlloc_v2",
                                    .access.bytes = 3ULL << 29};
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    cg_finding_as_text(&text, &note, false);
    ASSERT_HAS(buffer, "1610612736 bytes (1.5 GiB) failed.\nThis is fine if");
}
END_TEST

START_TEST(a_timeout_has_its_own_advice_and_the_command_comes_last) {
    const struct cg_finding timeout = {.problem = CG_KERNEL_FAULT,
                                       .strength = CG_PROVEN,
                                       .origin = CG_ORIGIN_DEVICE,
                                       .error = 702,
                                       .error_name = "CUDA_ERROR_LAUNCH_TIMEOUT"};
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    cg_finding_as_text(&text, &timeout, false);
    ASSERT_HAS(buffer, "drives no display.\nTo suppress");
    ck_assert(cg_ends_with(buffer, "compute-sanitizer\n"));
    ck_assert_ptr_null(strstr(buffer, "\n\n\n"));
}
END_TEST

START_TEST(a_guess_is_called_a_guess) {
    struct cg_finding finding = overrun;
    finding.problem = CG_KERNEL_DAMAGED_GUARD;
    finding.origin = CG_ORIGIN_DEVICE;
    finding.is_guess = true;
    finding.damage = (struct cg_damage){.first = 0x10000 + 4000, .last = 0x10000 + 4003};
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    cg_finding_as_text(&text, &finding, false);
    ASSERT_HAS(buffer, "probable DEVICE bug");
    ASSERT_HAS(buffer, "A kernel probably wrote");
}
END_TEST

START_TEST(any_bytes_make_a_valid_string) {
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(next_random(&seed) | (round % 2 ? 0x80 : 0));
        struct cg_text text = cg_text_in(buffer, sizeof buffer);
        cg_json_string(&text, NULL, bytes);
        json_t *parsed = json_loads(buffer, JSON_DECODE_ANY, NULL);
        json_t *original = json_string(bytes); /* NULL unless it is UTF-8 */
        if (!parsed || (original && !json_equal(parsed, original)))
            ck_abort_msg("wrote %s", buffer);
        json_decref(parsed);
        json_decref(original);
    }
}
END_TEST

static struct cg_stack select_from(const struct cg_frame *frames, size_t count, const char *entry) {
    const struct cg_frame *pointers[8];
    for (size_t i = 0; i < count; i++)
        pointers[i] = &frames[i];
    struct cg_stack stack;
    cg_stack_select(&stack, pointers, count, entry);
    return stack;
}

START_TEST(a_stack_starts_past_the_static_runtime) {
    const struct cg_frame frames[] = {
        {.module = "/app"},
        {.name = "cudaHostAlloc", .module = "/app"},
        {.name = "cudaMallocHost<int>", .file = "/cuda/include/cuda_runtime.h"},
        {.name = "cudaSetup", .file = "/s/a.cu"},
        {.name = "main", .file = "/s/a.cu"},
        {.module = "/lib/libc.so.6"}};
    struct cg_stack stack = select_from(frames, CG_COUNT(frames), "cuMemHostAlloc");
    ck_assert_str_eq(stack.call, "cudaMallocHost");
    ck_assert(stack.count == 2 && stack.frames[0] == &frames[3]);
}
END_TEST

START_TEST(a_launch_skips_the_wrapper_only_if_it_is_there) {
    struct cg_frame frames[] = {
        {.name = "__cudaLaunchKernel", .module = "/app"},
        {.name = "__device_stub__ZN2ns4fillIiEEvPT_", .file = "/tmp/a.cudafe1.stub.c"},
        {.name = "ns::fill<int>", .file = "/s/a.cu"},
        {.name = "main", .file = "/s/a.cu"}};
    struct cg_stack stack = select_from(frames, CG_COUNT(frames), "cuLaunchKernel");
    ck_assert_str_eq(stack.call, "cudaLaunchKernel");
    ck_assert_ptr_eq(stack.frames[0], &frames[3]);
    frames[2].name = "step";
    ck_assert_ptr_eq(select_from(frames, CG_COUNT(frames), "cuLaunchKernel").frames[0], &frames[2]);
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF(
        "report", the_text_gives_buffer_count_and_verdict, the_record_gives_the_same_facts,
        every_problem_has_words_and_a_valid_record, a_guess_is_called_a_guess,
        any_bytes_make_a_valid_string, a_handled_failure_has_a_readable_size,
        a_timeout_has_its_own_advice_and_the_command_comes_last,
        a_stack_starts_past_the_static_runtime, a_launch_skips_the_wrapper_only_if_it_is_there);
}
