/* Uses cuguard.h with neither its library nor CUDA, as C and as C++. */
#define CUGUARD_DISABLE
#include <cuguard.h>

int main(void) {
    CUGUARD_LOCAL(int, local, 10);
    struct cuguard_finding finding;
    char *buffer = (char *)cuguard_malloc("halo", 8);
    if (!buffer)
        return 1;
    buffer[7] = 1;
    local[9] = cuguard_name(buffer, "other") | cuguard_watch("part", buffer, 4, 4);
    local[9] |= cuguard_unwatch(buffer);
    cuguard_free(buffer);
    return local[9] || CUGUARD_SIZEOF(local) != 10 * sizeof(int) || cuguard_check_all() ||
           cuguard_finding_count() || cuguard_get_finding(0, &finding) != -1;
}
