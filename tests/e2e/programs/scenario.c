#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BROKEN_STATUS = 3
};

bool fixed;
static const char *variant;
static struct scenario *scenarios;

__attribute__((weak)) void before_scenario(void) {}
__attribute__((weak)) void after_scenario(void) {}

void add_scenario(struct scenario *scenario) {
    scenario->next = scenarios;
    scenarios = scenario;
}

bool is_variant(const char *name) {
    return strcmp(variant, name) == 0;
}

size_t pick(size_t wrong, size_t right) {
    return fixed ? right : wrong;
}

void require(bool holds, const char *text, const char *file, int line) {
    if (holds)
        return;
    printf("%s:%d: requirement failed: %s\n", file, line, text);
    exit(BROKEN_STATUS);
}

static const struct scenario *scenario_named(const char *name) {
    for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next)
        if (strcmp(scenario->name, name) == 0)
            return scenario;
    printf("no scenario is named %s\n", name);
    exit(BROKEN_STATUS);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 2);
    setvbuf(stdout, NULL, _IONBF, 0);
    variant = argv[1];
    fixed = is_variant("fixed");
    for (int i = 2; i < argc; i++) {
        before_scenario();
        scenario_named(argv[i])->run();
        after_scenario();
        printf("finished %s\n", argv[i]);
    }
    return 0;
}
