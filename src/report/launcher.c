#include "report/launcher.h"

#include "base/os.h"
#include "base/text.h"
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

static bool tell(const char *key, enum cg_news news) {
    int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return false;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct cg_launcher_message message = {.news = (char)news};
    memcpy(message.key, key, sizeof message.key);
    struct sockaddr_un address;
    socklen_t length = cg_launcher_address(&address, key);
    bool is_sent = TEMP_FAILURE_RETRY(sendto(channel, &message, sizeof message, MSG_NOSIGNAL,
                                             (const struct sockaddr *)&address, length)) > 0;
    close(channel);
    return is_sent;
}

bool cg_launchers_tell(enum cg_news news) {
    int saved_errno = errno;
    bool has_reached = false;
    for (const char *keys = cg_environment(CG_LAUNCHERS_VARIABLE); keys && *keys;) {
        size_t length = strcspn(keys, ":");
        if (length == CG_LAUNCHER_KEY_LENGTH)
            has_reached |= tell(keys, news);
        keys += length + (keys[length] != '\0');
    }
    errno = saved_errno;
    return has_reached;
}
