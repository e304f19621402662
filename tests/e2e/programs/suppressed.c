/* A program that relies on its bad copy succeeding, as it does without cuguard. */
#include "common.h"

SCENARIO(overlong_download) {
    char *host = malloc(BYTES);
    host[0] = 1;
    OK(cudaMemcpy(host, device_scratch(), BYTES + 8, DOWN));
    REQUIRE(host[0] == 0);
    free(host);
}
