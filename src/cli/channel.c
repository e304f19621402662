#include "cli/channel.h"

#include "cli/support.h"
#include "os/os.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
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
        (setsockopt(channel.descriptor, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
         bind(channel.descriptor, (const struct sockaddr *)&address, length) != 0)) {
        close(channel.descriptor);
        channel.descriptor = -1;
    }
    return channel;
}

/* Root is heard too, as under sudo: it could claim to be anyone. */
static bool is_from_own_user(const struct msghdr *datagram) {
    const struct cmsghdr *header = CMSG_FIRSTHDR(datagram);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_CREDENTIALS)
        return false;
    struct ucred sender;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return sender.uid == getuid() || sender.uid == 0;
}

static void add_loose_end(struct cg_channel *channel, int process_id, const char *name,
                          size_t length) {
    struct cg_loose_end *end = cg_zeroed(sizeof *end + length + 1);
    *end = (struct cg_loose_end){channel->loose_ends, process_id};
    memcpy(end->program, name, length);
    channel->loose_ends = end;
}

static void remove_loose_end(struct cg_channel *channel, int process_id) {
    struct cg_loose_end **link = &channel->loose_ends;
    while (*link && (*link)->process_id != process_id)
        link = &(*link)->next;
    struct cg_loose_end *end = *link;
    if (end)
        *link = end->next;
    free(end);
}

static void keep_if_first(struct cg_channel *channel, enum cg_prospect prospect, const char *site,
                          size_t length) {
    if (channel->has_prospect)
        return;
    channel->has_prospect = true;
    channel->first_prospect = prospect;
    snprintf(channel->first_site, sizeof channel->first_site, "%.*s", (int)length, site);
}

/* False if nothing has arrived. */
static bool read_one(struct cg_channel *channel) {
    static char text[CG_LAUNCHER_TEXT_BYTES];
    struct cg_launcher_message message;
    /* With room for the sender alone, the kernel drops any descriptors that were sent along. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct iovec parts[] = {{&message, sizeof message}, {text, sizeof text}};
    struct msghdr datagram = {.msg_iov = parts,
                              .msg_iovlen = CG_COUNT(parts),
                              .msg_control = control,
                              .msg_controllen = sizeof control};
    ssize_t bytes = recvmsg(channel->descriptor, &datagram, 0);
    if (bytes < (ssize_t)sizeof message || !is_from_own_user(&datagram) ||
        memcmp(message.key, channel->key, sizeof message.key) != 0 || message.news >= CG_NEWS_KINDS)
        return bytes >= 0;
    channel->heard[message.news]++;
    size_t length = (size_t)bytes - sizeof message;
    if (message.news == CG_NEWS_STARTED || message.news == CG_NEWS_UNCHECKED)
        add_loose_end(channel, message.news == CG_NEWS_STARTED ? message.process_id : 0, text,
                      length);
    else if (message.news == CG_NEWS_ENDED)
        remove_loose_end(channel, message.process_id);
    else if (message.news >= CG_NEWS_PROSPECT)
        keep_if_first(channel, message.news - CG_NEWS_PROSPECT, text, length);
    else
        cg_write_all(STDERR_FILENO, text, length);
    return true;
}

void cg_channel_read(struct cg_channel *channel) {
    while (read_one(channel))
        ;
}
