/* A library that Python loads. It allocates while a link of the interpreter's leads nowhere. */
#include <stdlib.h>

int allocate_astray(void *volatile *link);

int allocate_astray(void *volatile *link) {
    void *sound = *link;
    int count = 0;
    *link = (void *)16;
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(5000);
        count += block != NULL;
        free(block);
    }
    *link = sound;
    return count;
}
