#include "report/launcher.h"

#include "os/os.h"
#include "os/spare_descriptors.h"
#include <errno.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 2 /* for a command that is stopped, with its queue full */
};

socklen_t cg_launcher_address(struct sockaddr_un *address, const char *key) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    struct cg_text name = cg_text_in(address->sun_path + 1, sizeof address->sun_path - 1);
    cg_text_format(&name, "cuguard-%.*s", CG_LAUNCHER_KEY_LENGTH / 2, key);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.length);
}

static const char *remembered_keys;

void cg_launchers_remember(const char *keys) {
    remembered_keys = keys;
}

static const char *all_keys(void) {
    const char *keys = remembered_keys ? remembered_keys : cg_environment(CG_LAUNCHERS_VARIABLE);
    return keys ? keys : "";
}

struct letter {
    struct cg_launcher_message message;
    struct iovec text;
};

static int send_letter(void *argument) {
    struct letter *letter = argument;
    int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return errno;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct sockaddr_un address;
    struct iovec parts[] = {{&letter->message, sizeof letter->message}, letter->text};
    const struct msghdr datagram = {.msg_name = &address,
                                    .msg_namelen =
                                        cg_launcher_address(&address, letter->message.key),
                                    .msg_iov = parts,
                                    .msg_iovlen = CG_COUNT(parts)};
    int error = TEMP_FAILURE_RETRY(sendmsg(channel, &datagram, MSG_NOSIGNAL)) > 0 ? 0 : errno;
    close(channel);
    return error;
}

static bool tell(const char *key, enum cg_news news, struct iovec text) {
    struct letter letter = {{.news = news, .process_id = getpid()}, text};
    memcpy(letter.message.key, key, sizeof letter.message.key);
    return cg_with_spare_descriptors(send_letter, &letter) == 0;
}

bool cg_launchers_tell(enum cg_news news) {
    return cg_launchers_name(news, "");
}

bool cg_launchers_name(enum cg_news news, const char *program) {
    bool has_reached = false;
    for (const char *keys = all_keys(); *keys;) {
        size_t length = strcspn(keys, ":");
        if (length == CG_LAUNCHER_KEY_LENGTH)
            has_reached |= tell(keys, news, (struct iovec){(void *)program, strlen(program)});
        keys += length + (keys[length] != '\0');
    }
    return has_reached;
}

void cg_launcher_show(const struct cg_text *text) {
    const char *keys = all_keys();
    if (strlen(keys) >= CG_LAUNCHER_KEY_LENGTH)
        tell(keys + strlen(keys) - CG_LAUNCHER_KEY_LENGTH, CG_NEWS_TEXT,
             (struct iovec){text->bytes, cg_min(text->length, CG_LAUNCHER_TEXT_BYTES)});
}
