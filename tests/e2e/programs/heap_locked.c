/* A program that frees a locked block, and counts on glibc's munmap to unlock it. */
#include "scenario.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    BYTES = 256 << 10
};

static unsigned long locked_kib(void) {
    const char field[] = "VmLck:";
    char line[128] = "";
    FILE *file = fopen("/proc/self/status", "r");
    while (!strstr(line, field))
        REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line + strlen(field), NULL, 10);
}

SCENARIO(freed_while_locked) {
    char *block = calloc(1, BYTES);
    if (mlock(block, BYTES) != 0)
        puts("mlock refused");
    free(block);
    REQUIRE(locked_kib() == 0);
}
