/* cuguard-debuginfo PID: answers the library in process PID, over the socket on standard input.
 * It reads local files only, and ends with that process. */
#include "cli/debuginfo/answers.h"
#include "cli/debuginfo/names.h"
#include "cli/support.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_OBJECTS = 512
};

static struct cg_message request, reply;

static void answer_about_address(enum cg_request_type type, int process_id) {
    struct cg_module_identity module = cg_message_module(&request);
    uint64_t address = cg_message_number(&request);
    if (request.is_broken)
        return;
    struct cg_object *object = cg_object_of(&module, process_id);
    if (type == CG_REQUEST_FRAMES)
        cg_put_frames(&reply, object, address);
    else if (type == CG_REQUEST_SLOTS)
        cg_put_slots(&reply, object, address);
    else
        cg_put_global(&reply, object, address, type == CG_REQUEST_GLOBAL_IN_FULL);
}

static void answer_demangle(void) {
    const char *symbol = cg_message_text(&request);
    char buffer[CG_LINKER_NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    if (cg_message_number(&request))
        cg_name_with_parameters(&name, symbol);
    else
        cg_name_of_symbol(&name, symbol);
    cg_message_put_text(&reply, buffer);
}

static bool answer(size_t request_bytes, int process_id) {
    enum cg_request_type type = cg_message_open(&request, request_bytes);
    cg_message_start(&reply, type);
    if (type == CG_REQUEST_DEMANGLE)
        answer_demangle();
    else if (type >= CG_REQUEST_FRAMES && type <= CG_REQUEST_GLOBAL_IN_FULL)
        answer_about_address(type, process_id);
    else
        return false;
    return !request.is_broken && send(STDIN_FILENO, reply.bytes, reply.length, MSG_NOSIGNAL) > 0;
}

/* The socket alone would not tell of the program's end while a child of it holds a copy. */
static int serve(int process_id, char **arguments) {
    struct pollfd watched[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = (int)syscall(SYS_pidfd_open, process_id, 0), .events = POLLIN},
    };
    for (;;) {
        if (poll(watched, CG_COUNT(watched), -1) < 0) {
            if (errno == EINTR)
                continue;
            return EXIT_FAILURE;
        }
        if (watched[1].revents)
            return EXIT_SUCCESS;
        ssize_t bytes = recv(STDIN_FILENO, request.bytes, sizeof request.bytes, 0);
        if (bytes == 0)
            return EXIT_SUCCESS;
        if (bytes < 0 || !answer((size_t)bytes, process_id))
            return EXIT_FAILURE;
        closefrom(watched[1].fd > STDERR_FILENO ? watched[1].fd + 1 : STDERR_FILENO + 1);
        /* A program may load libraries without end. Starting afresh frees all that was read. */
        if (cg_object_count() >= MOST_OBJECTS)
            execv(arguments[0], arguments);
    }
}

/* Sheds what was inherited from the program: its folder and signal mask. */
static void settle(void) {
    if (chdir("/") != 0)
        cg_warn("cannot leave the program's folder");
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int main(int count, char **arguments) {
    int process_id = count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0;
    if (process_id <= 0)
        cg_fail(CG_STATUS_USAGE, "cuguard-debuginfo is started by libcuguard, not by hand");
    settle();
    return serve(process_id, arguments);
}
