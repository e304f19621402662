/* A program that has its own uses for AddressSanitizer, and says each time that it starts. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void say(const char *line);
void known_leak(void);
void leak_in_driver(void);
void set_callbacks(const char *for_report, const char *for_death);

#ifdef SUPPRESSES
const char *__lsan_default_suppressions(void) {
    return "leak:known_leak\n";
}
#endif

static void say_preinit(void) {
    say("preinit\n");
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = say_preinit;

static char *volatile block;

/* In a thread, so that no stale pointer is left on a live stack. */
static void *leak(void *task) {
    known_leak();
    leak_in_driver();
    if (strcmp(task, "new_leak") == 0)
        block = malloc(300);
    block = NULL;
    return NULL;
}

int main(int count, char **words) {
    char *task = count > 1 ? words[1] : "";
    say("main\n");
    set_callbacks("main death_last", "main report_last");
    void *device = NULL;
    if (cudaMalloc(&device, 64) || cudaFree(device))
        return 1;
    pthread_t thread;
    if (strstr(task, "leak") && pthread_create(&thread, NULL, leak, task) == 0)
        pthread_join(thread, NULL);
    if (strcmp(task, "overrun") == 0) {
        block = malloc(8);
        set_callbacks("report_last", "death_last");
        block[8] = 1;
    }
    return 0;
}
