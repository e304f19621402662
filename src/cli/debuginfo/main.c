/* cuguard-debuginfo PID: answers the library in process PID, over the socket on standard input.
 * It reads local files only, and ends with that process. */
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/object.h"
#include "cli/support.h"
#include "os/newer_linux.h"
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_OBJECTS = 512
};

static bool answer(const struct cg_request *request, int process_id) {
    static struct cg_reply reply;
    memset(&reply, 0, offsetof(struct cg_reply, pool));
    enum cg_question question = request->question;
    uint64_t address = request->subject.address;
    if (question == CG_ASK_FRAMES)
        cg_answer_frames(&reply, cg_object_of(request, process_id), address);
    else if (question == CG_ASK_SLOTS)
        cg_answer_slots(&reply, cg_object_of(request, process_id), address);
    else if (question <= CG_ASK_GLOBAL_IN_FULL)
        cg_answer_global(&reply, cg_object_of(request, process_id), address,
                         question == CG_ASK_GLOBAL_IN_FULL);
    else if (question == CG_ASK_ARRAYS)
        cg_answer_arrays(&reply, cg_object_of(request, process_id), address);
    else if (question == CG_ASK_STATIC_ARRAYS)
        cg_answer_static_arrays(&reply, cg_object_of(request, process_id), address);
    else if (question >= CG_ASK_INSTRUCTION)
        cg_answer_instruction(&reply, cg_object_of(request, process_id), address,
                              question == CG_ASK_INSTRUCTION_ENDING);
    else
        reply.answer.name =
            cg_reply_add_text(&reply,
                              question == CG_ASK_FULL_NAME ? cg_name_with_parameters(request->text)
                                                           : cg_name_of_symbol(request->text),
                              CG_LINKER_NAME_BYTES);
    return send(STDIN_FILENO, &reply.answer, sizeof reply.answer + reply.used, MSG_NOSIGNAL) > 0;
}

/* The socket alone would not tell of the program's end while a child of it holds a copy.
 * Before Linux 5.3 it is all there is, and poll ignores the other entry. */
static int serve(int process_id, char **arguments) {
    struct pollfd watched[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = (int)syscall(SYS_pidfd_open, process_id, 0), .events = POLLIN},
    };
    for (;;) {
        if (poll(watched, CG_COUNT(watched), -1) < 0)
            return EXIT_FAILURE;
        if (watched[1].revents)
            return EXIT_SUCCESS;
        struct cg_request request = {0};
        ssize_t bytes = recv(STDIN_FILENO, &request, sizeof request, 0);
        if (bytes == 0)
            return EXIT_SUCCESS;
        if (request.version != CG_PROTOCOL_VERSION || !answer(&request, process_id))
            return EXIT_FAILURE;
        cg_close_from(watched[1].fd > STDERR_FILENO ? watched[1].fd + 1 : STDERR_FILENO + 1);
        /* A program may load libraries without end. Starting afresh frees all that was read. */
        if (cg_object_count >= MOST_OBJECTS)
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
