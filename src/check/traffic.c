#include "check/traffic.h"

/* Every stream that ever had traffic. Stream records are never freed. */
static struct cg_stream *_Atomic streams;

static struct cg_traffic *traffic_of(struct cg_stream *stream) {
    struct cg_traffic *traffic = &stream->traffic;
    if (CG_UNLIKELY(!atomic_load_explicit(&traffic->is_listed, memory_order_relaxed)) &&
        !atomic_exchange(&traffic->is_listed, true)) {
        traffic->next = streams;
        while (!atomic_compare_exchange_weak(&streams, &traffic->next, stream)) {
        }
    }
    return traffic;
}

void cg_traffic_copies(const struct cg_call *call, struct cg_stream *stream, uint64_t moment) {
    if (stream)
        cg_sighting_set(&traffic_of(stream)->copy, call->entry, call->site, moment);
}

static size_t growth(const struct cg_pending_write *write, uintptr_t start, uintptr_t end) {
    return cg_max(write->end, end) - cg_min(write->start, start) - (write->end - write->start);
}

/* With no room left, the nearest range grows: that may hide a race, and never invents one. */
void cg_traffic_writes(struct cg_stream *stream, uint64_t moment, uintptr_t start, size_t bytes) {
    if (!stream)
        return;
    struct cg_traffic *traffic = traffic_of(stream);
    uintptr_t end = start + bytes;
    cg_lock(&traffic->lock);
    struct cg_pending_write *place = traffic->writes;
    for (struct cg_pending_write *write = place;
         write < traffic->writes + CG_COUNT(traffic->writes); write++) {
        if (cg_order_is_complete(stream, write->moment) || !write->moment)
            *write = (struct cg_pending_write){start, end, 0};
        if (growth(write, start, end) < growth(place, start, end))
            place = write;
        if (!growth(place, start, end))
            break;
    }
    *place = (struct cg_pending_write){cg_min(place->start, start), cg_max(place->end, end),
                                       cg_max(place->moment, moment)};
    atomic_store_explicit(&traffic->latest_write, cg_max(traffic->latest_write, moment),
                          memory_order_relaxed);
    cg_unlock(&traffic->lock);
}

void cg_traffic_gate(const struct cg_call *call, struct cg_stream *stream, uint64_t moment) {
    if (!stream)
        return;
    cg_sighting_set(&traffic_of(stream)->gate, call->entry, call->site, moment);
    if (stream->is_blocking)
        atomic_store_explicit(&stream->context->latest_blocking_gate, moment, memory_order_relaxed);
}

static bool is_pending(const struct cg_stream *stream, uint64_t moment) {
    return moment && !cg_order_is_complete(stream, moment);
}

bool cg_traffic_is_gated(const struct cg_stream *stream) {
    const struct cg_stream *legacy = &stream->context->legacy;
    bool follows_legacy =
        stream == legacy || (stream->is_blocking && is_pending(legacy, legacy->latest));
    return is_pending(stream, stream->traffic.gate.moment) ||
           (follows_legacy && is_pending(legacy, stream->context->latest_blocking_gate));
}

bool cg_traffic_may_write(uintptr_t start, size_t bytes) {
    bool may_write = false;
    for (struct cg_stream *stream = streams; stream && !may_write; stream = stream->traffic.next) {
        struct cg_traffic *traffic = &stream->traffic;
        if (!is_pending(stream, traffic->latest_write))
            continue;
        cg_lock(&traffic->lock);
        for (const struct cg_pending_write *write = traffic->writes;
             write < traffic->writes + CG_COUNT(traffic->writes); write++)
            may_write |= write->start < start + bytes && start < write->end &&
                         is_pending(stream, write->moment);
        cg_unlock(&traffic->lock);
    }
    return may_write;
}

static void add_if_pending(struct cg_finding *finding, const struct cg_stream *stream,
                           struct cg_sighting work) {
    for (size_t i = 0; i < finding->related_count; i++)
        if (finding->related[i].site == work.site)
            return;
    if (is_pending(stream, work.moment))
        cg_finding_relate(
            finding,
            (struct cg_related){.role = CG_ROLE_PENDING, .entry = work.entry, .site = work.site});
}

void cg_traffic_list_pending(struct cg_finding *finding) {
    for (const struct cg_stream *stream = streams; stream; stream = stream->traffic.next) {
        add_if_pending(finding, stream, stream->traffic.gate);
        add_if_pending(finding, stream, stream->traffic.copy);
    }
}
