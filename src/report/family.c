#include "report/family.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct cg_family unshared;
struct cg_family *cg_family = &unshared;

void cg_family_start(void) {
    struct cg_family *shared = (void *)syscall(
        SYS_mmap, NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0L);
    if (shared == MAP_FAILED)
        return;
    *shared = unshared;
    cg_family = shared;
}
