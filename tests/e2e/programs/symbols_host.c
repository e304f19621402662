/* Does what its arguments say, in order: here, load FILE, run, unload, move FROM TO, cd FOLDER,
 * limit DESCRIPTORS. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void print_caller(void);
void note_unloading(void);
void run(void) __attribute__((weak));

int main(int count, char **words) {
    void *library = NULL;
    void (*entry)(void) = run;
    bool failed = false;
    for (int at = 1; at < count && !failed; at++) {
        if (strcmp(words[at], "here") == 0) {
            print_caller(); /* in main */
        } else if (strcmp(words[at], "load") == 0) {
            library = dlopen(words[++at], RTLD_NOW);
            entry = library ? (void (*)(void))dlsym(library, "run") : NULL;
        } else if (strcmp(words[at], "run") == 0 && entry) {
            entry();
        } else if (strcmp(words[at], "unload") == 0 && library) {
            failed = dlclose(library);
            note_unloading();
        } else if (strcmp(words[at], "move") == 0) {
            failed = rename(words[at + 1], words[at + 2]);
            at += 2;
        } else if (strcmp(words[at], "limit") == 0) {
            rlim_t most = strtoul(words[++at], NULL, 10);
            failed = setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
        } else {
            failed = strcmp(words[at], "cd") != 0 || chdir(words[++at]);
        }
    }
    return failed;
}
