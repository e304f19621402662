// The scenarios of guarded.c as C++, and those that need exceptions.
#include "guarded.c"

APART static void overrun_and_throw() {
    CUGUARD_LOCAL(int, buffer, 10);
    static_assert(sizeof buffer == 10 * sizeof(int));
    fill(buffer, pick(11, 10));
    throw 1;
}

SCENARIO(at_throw) {
    try {
        overrun_and_throw();
    } catch (int) {
        REQUIRE(fixed);
    }
}

SCENARIO(after_exception) {
    for (int round = 0; round < 40; round++) {
        try {
            descend(round, [] { throw 1; });
        } catch (int) {
            reuse_stack();
        }
    }
    overrun();
}
