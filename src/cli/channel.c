#include "cli/channel.h"

#include "base/os.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct cg_channel cg_channel_open(void) {
    struct cg_channel channel = {.descriptor =
                                     socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    snprintf(channel.key, sizeof channel.key, "%016" PRIx64 "%016" PRIx64, cg_random(),
             cg_random());
    struct sockaddr_un address;
    socklen_t length = cg_launcher_address(&address, channel.key);
    if (channel.descriptor >= 0 &&
        bind(channel.descriptor, (const struct sockaddr *)&address, length) != 0) {
        close(channel.descriptor);
        channel.descriptor = -1;
    }
    return channel;
}

void cg_channel_read(struct cg_channel *channel) {
    struct cg_launcher_message message;
    for (ssize_t bytes; (bytes = recv(channel->descriptor, &message, sizeof message, 0)) >= 0;) {
        if (bytes != sizeof message || memcmp(message.key, channel->key, sizeof message.key) != 0)
            continue;
        channel->findings += message.news == CG_NEWS_FINDING;
        channel->has_checked |= message.news == CG_NEWS_CHECKED;
        channel->requires_check |= message.news == CG_NEWS_CHECK_REQUIRED;
    }
}
