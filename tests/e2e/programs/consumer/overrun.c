/* Calls nothing of cuguard's, so that --as-needed would drop a plain library. */
#include <cuguard.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    (void)arguments;
    volatile size_t last = count > 1 ? 99 : 100;
    volatile char *block = (volatile char *)malloc(100);
    if (!block)
        return EXIT_FAILURE;
    block[last] = 1;
    free((void *)block);
    return EXIT_SUCCESS;
}
