#include "base/text.h"
#include "model/mangling.h"
#include "runner.h"
#include <string.h>

/* For each parameter: r if it points to const, w if not, V if to volatile; then the size. */
static const char *const kernels[][2] = {
    {"_Z5twicePKiPi", "r4 w4 "},
    {"_ZL3addPKfS0_Pfi", "r4 r4 w4 -0 "},
    {"_Z4spinPViPVKd", "V4 V8 "},
    {"_Z4axpyIdEvT_PKS0_PS0_", "-0 r8 w8 "},
    {"_Z4copyIPKfPhEvT_T0_S3_", "r4 w1 r4 "},
    {"_ZN2ns4stepILi128EKfEEvPT0_PNS_4CellEPKS4_", "r4 w0 r0 "},
    {"_Z5table3BoxIfEPKS_IiEPS1_PKPf", "-0 r0 w0 r0 "},
    {"_Z4eachIZ4mainEUliE_EvT_PKsS3_", "-0 r2 r2 "},
    {"_Z4rowsPA16_KfPv", "r4 w0 "},
    {"_Z4lastPKfPFvvEPf", "r4 -0 -0 "},
    {"_Z5twicePKiPi", "-0 -0 -0 "},
    {"_Z99short", "-0 "},
    {"_Z1fS9_", "-0 "},
    {"plain_c", "-0 "},
};

static void check(const char *name, const char *expected) {
    struct cg_pointee pointees[8];
    size_t count = strlen(expected) / 3;
    cg_mangling_read(name, pointees, count);
    char buffer[64];
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    for (const struct cg_pointee *each = pointees; each < pointees + count; each++)
        cg_text_format(&text, "%c%d ",
                       each->is_volatile ? 'V' : "-wr"[each->is_known + each->is_const],
                       each -> bytes);
    ck_assert_str_eq(buffer, expected);
}

START_TEST(pointees_follow_the_name) {
    for (size_t i = 0; i < CG_COUNT(kernels); i++)
        check(kernels[i][0], kernels[i][1]);
}
END_TEST

START_TEST(deep_nesting_is_given_up) {
    for (const char *letter = "PZN"; *letter; letter++) {
        static char name[100000] = "_Z1f";
        memset(name + 4, *letter, sizeof name - 5);
        struct cg_pointee pointee;
        cg_mangling_read(name, &pointee, 1);
        ck_assert(!pointee.is_known);
    }
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("mangling", pointees_follow_the_name, deep_nesting_is_given_up);
}
