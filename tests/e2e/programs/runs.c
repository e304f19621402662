/* Ways to start other processes, and to end. */
#include "common.h"

#include <cuda.h>

SCENARIO(start_driver) {
    TRY(cuInit(pick(1, 0))); /* a bad flag fails with any driver, as all do without a GPU */
}
