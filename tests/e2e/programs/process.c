/* Correct programs that lean on how a process starts, takes signals and ends. */
#include <dlfcn.h>
#include <string.h>

int main(int count, char **words) {
    if (count == 3 && strcmp(words[1], "open") == 0)
        return !dlopen(words[2], RTLD_NOW);
    return 0;
}
