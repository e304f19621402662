#include "cli/doctor/probe/probe.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    const char *question = count > 1 ? arguments[1] : "";
    setvbuf(stdout, NULL, _IOLBF, 0); /* answers given before a crash still count */
    if (strcmp(question, "driver") == 0)
        return cg_probe_driver();
    if (strcmp(question, "runtime") == 0)
        return cg_probe_runtime(arguments[2]);
    if (strcmp(question, "holders") == 0)
        return cg_probe_holders();
    if (strcmp(question, "correct-copy") == 0)
        return cg_probe_copy(false);
    if (strcmp(question, "long-copy") == 0)
        return cg_probe_copy(true);
    fputs("This program is run by `cuguard doctor`.\n", stderr);
    return EXIT_FAILURE;
}
