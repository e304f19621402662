/* How much of a live block follows an address, for the hottest callers to inline. */
#pragma once

#include "heap/chunk.h"
#include "heap/large_span.h"

/* 0 proves nothing: ask cg_heap_find. */
CG_INLINE size_t cg_heap_room(const struct cg_span *span, uintptr_t address) {
    size_t offset = 0, size = 0;
    if (CG_LIKELY(span->kind == CG_SPAN_CHUNK)) {
        const struct cg_chunk *chunk = (const struct cg_chunk *)span;
        offset = address - chunk->first;
        size_t index = cg_chunk_index(chunk, (uint32_t)offset);
        if (CG_UNLIKELY(index >= chunk->carved))
            return 0;
        uint64_t record = cg_record_load(&chunk->records[index]);
        offset -= index * chunk->class->stride;
        size = CG_LIKELY(record & CG_RECORD_LIVE) ? cg_record_size(record) : 0;
    } else if (span->kind == CG_SPAN_LARGE) {
        const struct cg_large *large = (const struct cg_large *)span;
        offset = address - large->start;
        size = large->is_freed ? 0 : large->size;
    }
    return CG_LIKELY(offset < size) ? size - offset : 0;
}
