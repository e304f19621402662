#include "runner.h"
#include "symbols/instruction.h"

#ifdef __x86_64__
enum {
    NO = -1,
    AX,
    DX,
    CX,
    BX,
    SI,
    DI,
    BP,
    SP,
    R8,
    R9,
    R12 = 12,
    R15 = 15
};
enum {
    WRITES = 1,
    SCALAR = 2,
    REPEATS = 4,
    ADDRESS = 8,
    CHANGES = 16,
    LOAD = SCALAR | ADDRESS,
    STORE = LOAD | WRITES
};

/* Text, bytes, traits, and the register loaded. Those with an address all have that of AT. */
#define AT "-8(%rbx,%r12,4)"
#define TABLE(X)                                                                                   \
    X("movl $1, " AT, 4, STORE, NO)                                                                \
    X("movb %al, " AT, 1, STORE, NO)                                                               \
    X("movq " AT ", %r15", 8, LOAD, R15)                                                           \
    X("movl " AT ", %ebx", 4, LOAD | CHANGES, BX)                                                  \
    X("movb 16(%rip), %ah", 1, SCALAR, NO)                                                         \
    X("movzbl " AT ", %esi", 1, LOAD, SI)                                                          \
    X("movswq " AT ", %r12", 2, LOAD | CHANGES, R12)                                               \
    X("movslq " AT ", %rdx", 4, LOAD, DX)                                                          \
    X("addl " AT ", %ecx", 4, LOAD, NO)                                                            \
    X("addl %ebx, " AT, 4, STORE, NO)                                                              \
    X("lock incq " AT, 8, STORE, NO)                                                               \
    X("xchgl %ebx, " AT, 4, STORE | CHANGES, NO)                                                   \
    X("lock xaddl %r12d, " AT, 4, STORE | CHANGES, NO)                                             \
    X("lock cmpxchgl %ecx, " AT, 4, STORE, NO)                                                     \
    X("sete " AT, 1, STORE, NO)                                                                    \
    X("cmpl $0, " AT, 4, LOAD, NO)                                                                 \
    X("cmpq " AT ", %rbx", 8, LOAD, NO)                                                            \
    X("testb $1, " AT, 1, LOAD, NO)                                                                \
    X("btl $1, " AT, 4, LOAD, NO)                                                                  \
    X("btsl %eax, " AT, 4, SCALAR | WRITES, NO)                                                    \
    X("pushq " AT, 8, LOAD, NO)                                                                    \
    X("popq " AT, 8, STORE, NO)                                                                    \
    X("call *" AT, 8, LOAD, NO)                                                                    \
    X("jmp *" AT, 8, LOAD, NO)                                                                     \
    X("divl " AT, 4, LOAD, NO)                                                                     \
    X("imull " AT, 4, LOAD, NO)                                                                    \
    X("imull " AT ", %ebx", 4, LOAD | CHANGES, NO)                                                 \
    X("movss %xmm0, " AT, 4, STORE, NO)                                                            \
    X("movsd %xmm0, " AT, 8, STORE, NO)                                                            \
    X("movsd " AT ", %xmm0", 8, LOAD, NO)                                                          \
    X("movq %xmm0, " AT, 8, STORE, NO)                                                             \
    X("movhps %xmm0, " AT, 8, STORE, NO)                                                           \
    X("pextrw $1, %xmm0, " AT, 2, STORE, NO)                                                       \
    X("ucomisd " AT ", %xmm0", 8, LOAD, NO)                                                        \
    X("comiss " AT ", %xmm0", 4, LOAD, NO)                                                         \
    X("cmpltsd " AT ", %xmm0", 8, LOAD, NO)                                                        \
    X("cvttsd2si " AT ", %ebx", 8, LOAD | CHANGES, NO)                                             \
    X("vmovss %xmm0, " AT, 4, STORE, NO)                                                           \
    X("vfmadd231sd " AT ", %xmm1, %xmm0", 8, LOAD, NO)                                             \
    X("vbroadcastss " AT ", %ymm0", 4, LOAD, NO)                                                   \
    X("stmxcsr " AT, 4, STORE, NO)                                                                 \
    X("ldmxcsr " AT, 4, LOAD, NO)                                                                  \
    X("movups %xmm0, " AT, 16, ADDRESS | WRITES, NO)                                               \
    X("movdqu " AT ", %xmm0", 16, ADDRESS, NO)                                                     \
    X("vmovntdq %ymm0, " AT, 32, ADDRESS | WRITES, NO)                                             \
    X("vextractf128 $1, %ymm0, " AT, 16, ADDRESS | WRITES, NO)                                     \
    X("vmaskmovps %ymm0, %ymm1, " AT, 32, ADDRESS | WRITES, NO)                                    \
    X("vmovups %zmm0, " AT "{%k1}", 64, ADDRESS | WRITES, NO)                                      \
    X("vaddps " AT "{1to16}, %zmm1, %zmm0{%k1}", 4, ADDRESS, NO)                                   \
    X("fldl " AT, 8, LOAD, NO)                                                                     \
    X("fadds " AT, 4, LOAD, NO)                                                                    \
    X("fstpt " AT, 10, STORE, NO)                                                                  \
    X("fistpl " AT, 4, STORE, NO)                                                                  \
    X("fnstcw " AT, 2, STORE, NO)                                                                  \
    X("fxsave " AT, 0, ADDRESS | WRITES, NO)                                                       \
    X("prefetcht0 " AT, 1, ADDRESS, NO)                                                            \
    X("movl 16(%rip), %eax", 4, SCALAR, AX)                                                        \
    X("movq %fs:40, %rdi", 8, SCALAR, DI)                                                          \
    X("movl (%eax), %ecx", 4, SCALAR, CX)                                                          \
    X("rep stosq", 8, WRITES | REPEATS | CHANGES, NO)                                              \
    X("rep movsb", 1, WRITES | REPEATS | CHANGES, NO)                                              \
    X("movsl", 4, WRITES | CHANGES, NO)                                                            \
    X("repe cmpsb", 1, REPEATS | CHANGES, NO)                                                      \
    X("leaq " AT ", %rbx", 0, 0, NO)                                                               \
    X("nopl " AT, 0, 0, NO)                                                                        \
    X("endbr64", 0, 0, NO)                                                                         \
    X("ret", 0, 0, NO)

#define CODE(text, ...) "0: " text "\n.pushsection .data\n.quad 0b\n.popsection\n"
#define ROW(...) {__VA_ARGS__},

/* The last instruction only marks the end. The second function has no unwinding table. */
__asm__(".pushsection .data\n.balign 8\nstarts:\n.text\n.cfi_startproc\n" TABLE(CODE) CODE(
    "ret") ".cfi_endproc\n"
           ".type bare, @function\nbare: nop\nmovb $0, (%rax)\n.byte 6\nnop\n.size bare, .-bare\n"
           ".popsection");
extern const uintptr_t starts[];
extern const char bare[];

static const struct {
    const char *text;
    int bytes, traits, loads_into;
} rows[] = {TABLE(ROW)};

static void check_row(size_t i, const struct cg_instruction *found) {
    int traits = found->writes * WRITES | found->is_scalar * SCALAR | found->repeats * REPEATS |
                 found->has_address * ADDRESS | found->changes_address * CHANGES;
    ck_assert_msg(found->length == starts[i + 1] - starts[i] && found->bytes == rows[i].bytes &&
                      traits == rows[i].traits && found->loads_into == rows[i].loads_into,
                  "%s: length %d, %d bytes, traits %d, into %d", rows[i].text, found->length,
                  found->bytes, traits, found->loads_into);
    ck_assert_msg(!found->has_address || (found->base == BX && found->index == R12 &&
                                          found->scale == 4 && found->displacement == -8),
                  "%s: address", rows[i].text);
}

START_TEST(instructions_are_described_from_either_end) {
    for (size_t i = 0; i < CG_COUNT(rows); i++) {
        struct cg_instruction found;
        ck_assert_msg(cg_instruction_at(starts[i], &found), "at %s", rows[i].text);
        check_row(i, &found);
        ck_assert_msg(cg_instruction_before(starts[i + 1], &found), "after %s", rows[i].text);
        check_row(i, &found);
    }
}

START_TEST(nothing_ends_inside_an_instruction_or_after_what_cannot_be_decoded) {
    struct cg_instruction found;
    uintptr_t start = (uintptr_t)bare;
    ck_assert(cg_instruction_before(start + 4, &found) && found.writes && found.index == NO);
    ck_assert(!cg_instruction_before(start + 3, &found));
    ck_assert(!cg_instruction_at(start + 4, &found));
    ck_assert(!cg_instruction_before(start + 6, &found));
}
#endif

START_TEST(data_is_not_decoded) {
    static char global[16] = {1};
    struct cg_instruction found;
    ck_assert(!cg_instruction_at((uintptr_t)global, &found));
    ck_assert(!cg_instruction_at((uintptr_t)&found, &found));
    ck_assert(!cg_instruction_before((uintptr_t)&found, &found));
}

Suite *test_suite(void) {
#ifdef __x86_64__
    return SUITE_OF("instruction", data_is_not_decoded, instructions_are_described_from_either_end,
                    nothing_ends_inside_an_instruction_or_after_what_cannot_be_decoded);
#else
    return SUITE_OF("instruction", data_is_not_decoded);
#endif
}
