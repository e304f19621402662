#include "symbols/helper.h"

#include "base/text.h"
#include "os/install.h"
#include "os/os.h"
#include "symbols/spawn.h"
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_DEATHS = 3,
    /* Just under the usual limit: clear of the program's numbers, without growing its table. */
    USUAL_DESCRIPTOR_LIMIT = 1024,
    DESCRIPTORS_LEFT_ABOVE = 24,
    SEARCH_PATH_BYTES = 32 * 1024,
    NS_PER_MS = 1000 * 1000
};

enum outcome {
    ANSWERED,
    DIED,
    HUNG
};

unsigned cg_helper_patience_ms = 10000;

static _Atomic int holder_id; /* the thread whose turn it is */
static const char *_Atomic failure, *_Atomic first_gap;
static _Atomic bool is_lost;

/* All the holder's. */
static struct {
    bool is_open;
    long socket;
    struct stat status;
    long owner_id, helper_id;
} connection;
static unsigned deaths;
static struct cg_request request;
static char reply[sizeof(struct cg_reply)];
static long reply_bytes;

void cg_helper_note_gap(const char *reason) {
    if (!first_gap)
        first_gap = reason;
}

static void fail(const char *reason) {
    failure = reason;
    cg_helper_note_gap(reason);
}

static void give_up(const char *reason) {
    fail(reason);
    is_lost = true;
}

/* The program may have closed the socket, and opened a file of its own under that number. */
static bool is_our_socket(void) {
    struct stat status;
    return connection.is_open && syscall(SYS_fstat, connection.socket, &status) == 0 &&
           status.st_dev == connection.status.st_dev && status.st_ino == connection.status.st_ino;
}

static bool is_our_helper(void) {
    return connection.owner_id == syscall(SYS_getpid);
}

static void disconnect(void) {
    if (is_our_socket())
        syscall(SYS_close, connection.socket);
    if (connection.is_open && is_our_helper())
        cg_spawn_release();
    connection.is_open = false;
}

static long move_out_of_the_way(long descriptor) {
    struct rlimit limit = {.rlim_cur = USUAL_DESCRIPTOR_LIMIT};
    syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    long lowest = (long)cg_min(limit.rlim_cur, USUAL_DESCRIPTOR_LIMIT) - DESCRIPTORS_LEFT_ABOVE;
    for (; lowest > STDERR_FILENO; lowest /= 2) {
        long moved = syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
        if (moved >= 0) {
            syscall(SYS_close, descriptor);
            return moved;
        }
    }
    return descriptor;
}

/* Of the environment the helper gets only what it may need to find libdw. */
static int spawn(char *path, int input) {
    static char variable[SEARCH_PATH_BYTES];
    const char *search_path = cg_environment("LD_LIBRARY_PATH");
    struct cg_text text = cg_text_in(variable, sizeof variable);
    cg_text_format(&text, "LD_LIBRARY_PATH=%s", search_path);
    char *environment[] = {search_path && !text.truncated ? variable : NULL, NULL};

    char owner[sizeof "2147483647"];
    text = cg_text_in(owner, sizeof owner);
    cg_text_format(&text, "%ld", connection.owner_id);
    char *arguments[] = {path, owner, NULL};
    return cg_spawn_hidden(arguments, environment, input);
}

/* A shortage may pass, so it is not a reason to give up. */
static bool start(void) {
    static char path[PATH_MAX];
    int ends[2];
    if (!cg_installed_path(CG_FILE_HELPER, path, sizeof path)) {
        fail("cuguard-debuginfo was not found");
        return false;
    }
    if (syscall(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fail("no descriptor is left for cuguard-debuginfo");
        return false;
    }
    syscall(SYS_fstat, ends[0], &connection.status);
    connection.socket = move_out_of_the_way(ends[0]);
    connection.owner_id = syscall(SYS_getpid);
    connection.is_open = true;

    connection.helper_id = spawn(path, ends[1]);
    syscall(SYS_close, ends[1]);
    if (!connection.helper_id) {
        fail("cuguard-debuginfo could not be started");
        disconnect();
    }
    return connection.helper_id;
}

/* The system call leaves the time that remains in `wait`. */
static bool becomes_readable(void) {
    struct timespec wait = {cg_helper_patience_ms / 1000,
                            cg_helper_patience_ms % 1000L * NS_PER_MS};
    struct pollfd wanted = {.fd = (int)connection.socket, .events = POLLIN};
    while (syscall(SYS_ppoll, &wanted, 1, &wait, NULL, 0) < 0 && errno == EINTR) {
    }
    return wanted.revents;
}

static enum outcome exchange(void) {
    size_t length = offsetof(struct cg_request, text) + strlen(request.text) + 1;
    if (syscall(SYS_sendto, connection.socket, &request, length, MSG_NOSIGNAL | MSG_DONTWAIT, NULL,
                0) < 0)
        return DIED;
    bool is_readable = becomes_readable();
    if (!is_our_socket())
        return DIED;
    if (!is_readable)
        return HUNG;
    reply_bytes =
        syscall(SYS_recvfrom, connection.socket, reply, sizeof reply, MSG_DONTWAIT, NULL, NULL);
    return reply_bytes > 0 ? ANSWERED : DIED;
}

static bool obtain_reply(void) {
    while (!is_lost) {
        if (!is_our_socket() || !is_our_helper())
            disconnect();
        if (!connection.is_open && !start())
            return false;
        enum outcome outcome = exchange();
        if (outcome == ANSWERED) {
            failure = NULL;
            deaths = 0;
            return true;
        }
        if (outcome == HUNG) {
            /* Its end of the socket is still open, so the id is still its own. */
            syscall(SYS_kill, connection.helper_id, SIGKILL);
            give_up("cuguard-debuginfo did not answer in time");
        } else if (++deaths == MOST_DEATHS) {
            give_up("cuguard-debuginfo ended without an answer");
        }
        disconnect();
    }
    return false;
}

static bool take_turn(void) {
    int self = cg_thread_id();
    if (is_lost || holder_id == self)
        return false;
    uint64_t deadline = cg_now_ns() + 2ULL * NS_PER_MS * cg_helper_patience_ms;
    for (int none = 0; !atomic_compare_exchange_strong(&holder_id, &none, self); none = 0) {
        if (cg_now_ns() > deadline) {
            give_up("another thread is stuck asking cuguard-debuginfo");
            return false;
        }
        cg_sleep_us(100);
    }
    return true;
}

struct cg_answer *cg_helper_ask(enum cg_question question, const struct cg_subject *subject,
                                const char *text) {
    CG_KEEP_ERRNO;
    if (strlen(text) >= sizeof request.text || !take_turn())
        return NULL;
    request.version = CG_PROTOCOL_VERSION;
    request.question = question;
    request.subject = *subject;
    memcpy(request.text, text, strlen(text) + 1);
    struct cg_answer *answer = obtain_reply() ? cg_reply_keep(question, reply, reply_bytes) : NULL;
    holder_id = 0;
    return answer;
}

const char *cg_symbols_failure(void) {
    return failure;
}

const char *cg_symbols_first_gap(void) {
    return first_gap;
}

void cg_symbols_after_fork(void) {
    CG_KEEP_ERRNO;
    /* In a new PID namespace the child may have the parent's id. */
    connection.owner_id = 0;
    disconnect();
    holder_id = 0;
}
