/* A test program is a set of scenarios, run as `program VARIANT NAME...`. The variant "fixed" runs
 * the correct twin. A comment such as "@here" marks a line that a report must name; it has to stay
 * on the line where the call starts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct scenario {
    const char *name;
    void (*run)(void);
    struct scenario *next;
};
void add_scenario(struct scenario *scenario);

#define SCENARIO(name)                                                                             \
    static void run_##name(void);                                                                  \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        static struct scenario entry = {#name, run_##name, NULL};                                  \
        add_scenario(&entry);                                                                      \
    }                                                                                              \
    static void run_##name(void)

/* A program may define these two; they run round each of its scenarios. */
void before_scenario(void);
void after_scenario(void);

extern bool fixed;
bool is_variant(const char *name);

/* `wrong`, or `right` in the twin. The optimiser cannot see which. */
size_t pick(size_t wrong, size_t right);

/* Ends the program with status 3 unless the condition holds. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(bool holds, const char *text, const char *file, int line);

/* The call must succeed. */
#define OK(call) REQUIRE((call) == 0)
/* The call must succeed in the twin, and only there. */
#define TRY(call) REQUIRE(((call) == 0) == fixed)

#ifdef __cplusplus
}
#endif
