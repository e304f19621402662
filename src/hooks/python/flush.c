/* Saves what a script has printed, when a finding ends the run. The finding's thread may be
 * anywhere, the interpreter's own code included, so a new one does that; and whatever befalls it,
 * the run ends as it would have. */
#include "hooks/python/interpreter.h"
#include "os/os.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 3
};

extern int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* A forked child holds copies of its parent's files, which are not its to write. */
static const char SCRIPT[] =
    "import gc, sys, _io\n"
    "gc.disable()\n"
    "def flush(files):\n"
    "    for file in files:\n"
    "        try:\n"
    "            file.flush()\n"
    "        except BaseException:\n"
    "            pass\n"
    "flush([sys.__stdout__, sys.__stderr__, sys.stdout, sys.stderr])\n"
    "if not is_forked:\n"
    "    flush([each for each in gc.get_objects() if type(each) is _io.TextIOWrapper])\n";

struct ending {
    void (*end)(int signal);
    bool is_forked;
};

/* It keeps the GIL, so that the script's other threads get no further. */
static void *flush(void *argument) {
    const struct ending *ending = argument;
    PY(PyGILState_Ensure)();
    cg_python_run(SCRIPT, PY(Py_BuildValue)("{si}", "is_forked", (int)ending->is_forked));
    ending->end(0);
    return NULL;
}

void cg_python_flush(void (*end)(int signal), bool is_forked) {
    static const int mishaps[] = {SIGALRM, SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGTRAP};
    if (!PY(Py_IsInitialized)())
        return;
    uint64_t blocked = UINT64_MAX;
    for (size_t i = 0; i < CG_COUNT(mishaps); i++) {
        __sigaction(mishaps[i], &(struct sigaction){.sa_handler = end}, NULL);
        blocked &= ~(1ULL << (mishaps[i] - 1));
    }
    alarm(PATIENCE_SECONDS);
    cg_signals_restore(blocked);
    pthread_t thread;
    struct ending ending = {end, is_forked};
    if (CG_LIBC(pthread_create)(&thread, NULL, flush, &ending) != 0)
        return;
    if (cg_python_holds_gil())
        PY(PyEval_SaveThread)();
    pthread_join(thread, NULL);
}
