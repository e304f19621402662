/* A library of sanitized.c; with DRIVER_PART, one that stands for a part of the driver. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile lost;

#ifdef DRIVER_PART
void leak_in_driver(void) {
    lost = malloc(100);
    lost = NULL;
}
#else
void __asan_set_error_report_callback(void (*callback)(const char *text));
void __sanitizer_set_death_callback(void (*callback)(void));

void say(const char *line) {
    if (write(STDOUT_FILENO, line, strlen(line)) < 0)
        abort();
}

void known_leak(void) {
    lost = malloc(200);
    lost = NULL;
}

const char *__lsan_default_suppressions(void) {
    return "leak:known_leak\n";
}

static void on_report(const char *text) {
    say(strstr(text, "heap-buffer-overflow") ? "reported\n" : "no text\n");
}

static void on_death(void) {
    say("dying\n");
}

/* Sets the callbacks if CALLBACKS is one of the words given for each. */
void set_callbacks(const char *for_report, const char *for_death) {
    const char *when = getenv("CALLBACKS");
    if (when && strstr(for_report, when))
        __asan_set_error_report_callback(on_report);
    if (when && strstr(for_death, when))
        __sanitizer_set_death_callback(on_death);
}

__attribute__((constructor)) static void start(void) {
    say("constructor\n");
    set_callbacks("constructor", "constructor");
}
#endif
