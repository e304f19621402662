#include "unwind/eh_frame.h"

#include <dlfcn.h>
#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f, /* the rest of a pointer's encoding is what it is relative to */
    HEADER_VERSION = 1,
    HEADER_MAX_BYTES = 4 + 2 * sizeof(uint64_t)
};

/* A row of .eh_frame_hdr's sorted table; both count from the header. */
struct index_row {
    int32_t function, entry;
};

/* What a function's entry inherits about its own layout. */
struct layout {
    unsigned address_encoding;
    bool has_augmentation;
};

void cg_bytes_fail(struct cg_bytes *bytes) {
    bytes->at = bytes->end;
    bytes->failed = true;
}

struct cg_bytes cg_bytes_take(struct cg_bytes *bytes, size_t count) {
    if (count > (size_t)(bytes->end - bytes->at)) {
        cg_bytes_fail(bytes);
        return *bytes;
    }
    bytes->at += count;
    return (struct cg_bytes){bytes->at - count, bytes->at, false};
}

uint64_t cg_bytes_fixed(struct cg_bytes *bytes, size_t width) {
    struct cg_bytes field = cg_bytes_take(bytes, width);
    uint64_t value = 0;
    while (field.end > field.at)
        value = value << 8 | *--field.end;
    return value;
}

static uint64_t read_leb(struct cg_bytes *bytes, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cg_bytes_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~(uint64_t)0x7f << shift : value;
    }
    cg_bytes_fail(bytes);
    return 0;
}

uint64_t cg_bytes_uleb(struct cg_bytes *bytes) {
    return read_leb(bytes, false);
}

int64_t cg_bytes_sleb(struct cg_bytes *bytes) {
    return (int64_t)read_leb(bytes, true);
}

static uint64_t read_number(struct cg_bytes *bytes, unsigned encoding) {
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cg_bytes_fixed(bytes, 8);
    case DW_EH_PE_udata4:
        return cg_bytes_fixed(bytes, 4);
    case DW_EH_PE_sdata4:
        return (int32_t)cg_bytes_fixed(bytes, 4);
    case DW_EH_PE_udata2:
        return cg_bytes_fixed(bytes, 2);
    case DW_EH_PE_sdata2:
        return (int16_t)cg_bytes_fixed(bytes, 2);
    case DW_EH_PE_uleb128:
        return cg_bytes_uleb(bytes);
    case DW_EH_PE_sleb128:
        return cg_bytes_sleb(bytes);
    default:
        cg_bytes_fail(bytes);
        return 0;
    }
}

static uintptr_t read_address(struct cg_bytes *bytes, unsigned encoding) {
    unsigned origin = encoding & ~FORMAT_MASK;
    if (origin && origin != DW_EH_PE_pcrel)
        cg_bytes_fail(bytes);
    uintptr_t base = origin ? (uintptr_t)bytes->at : 0;
    return base + read_number(bytes, encoding);
}

/* The entry of the last function that starts at or before the instruction. */
static const uint8_t *search_index(const uint8_t *header, uintptr_t instruction) {
    if (header[0] != HEADER_VERSION || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    struct cg_bytes fields = {header + 4, header + HEADER_MAX_BYTES, false};
    read_number(&fields, header[1]);
    size_t low = 0, high = read_number(&fields, header[2]);
    const struct index_row *rows = (const struct index_row *)fields.at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)header + rows[middle].function <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + rows[low - 1].entry : NULL;
}

static struct cg_bytes open_record(const uint8_t *record) {
    struct cg_bytes bytes = {record, record + sizeof(uint32_t), false};
    uint64_t length = cg_bytes_fixed(&bytes, sizeof(uint32_t));
    if (length != UINT32_MAX) /* which announces the 64-bit form that no linker indexes */
        bytes.end += length;
    return bytes;
}

static bool read_augmentation(const char *letters, struct cg_bytes data,
                              struct cg_frame_entry *entry, struct layout *layout) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            layout->address_encoding = cg_bytes_fixed(&data, 1);
        else if (*letters == 'P') /* the personality routine */
            read_number(&data, cg_bytes_fixed(&data, 1));
        else if (*letters == 'L') /* how exception tables are addressed */
            cg_bytes_take(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* signing key, memory tags */
            return false;
    }
    return !data.failed;
}

static bool read_common_entry(const uint8_t *record, struct cg_frame_entry *entry,
                              struct layout *layout) {
    struct cg_bytes bytes = open_record(record);
    uint64_t id = cg_bytes_fixed(&bytes, sizeof(uint32_t));
    uint64_t version = cg_bytes_fixed(&bytes, 1);
    const char *letters = (const char *)bytes.at;
    while (cg_bytes_fixed(&bytes, 1)) {
    }
    entry->code_factor = cg_bytes_uleb(&bytes);
    entry->data_factor = cg_bytes_sleb(&bytes);
    entry->return_register = version == 1 ? cg_bytes_fixed(&bytes, 1) : cg_bytes_uleb(&bytes);
    if (bytes.failed || id != 0 || (version != 1 && version != 3))
        return false;
    layout->has_augmentation = letters[0] != '\0';
    if (layout->has_augmentation) {
        struct cg_bytes data = cg_bytes_take(&bytes, cg_bytes_uleb(&bytes));
        if (letters[0] != 'z' || !read_augmentation(letters + 1, data, entry, layout))
            return false;
    }
    entry->common_program = bytes;
    return !bytes.failed;
}

bool cg_eh_frame_find(uintptr_t instruction, struct cg_frame_entry *entry) {
    struct dl_find_object module;
    if (_dl_find_object((void *)instruction, &module) != 0 || !module.dlfo_eh_frame)
        return false;
    const uint8_t *record = search_index(module.dlfo_eh_frame, instruction);
    if (!record)
        return false;
    struct cg_bytes bytes = open_record(record);
    const uint8_t *link = bytes.at;
    uint64_t distance = cg_bytes_fixed(&bytes, sizeof(uint32_t));
    struct layout layout = {0};
    *entry = (struct cg_frame_entry){0};
    if (!distance || !read_common_entry(link - distance, entry, &layout))
        return false;
    entry->function = read_address(&bytes, layout.address_encoding);
    uint64_t length = read_number(&bytes, layout.address_encoding);
    if (layout.has_augmentation)
        cg_bytes_take(&bytes, cg_bytes_uleb(&bytes));
    entry->program = bytes;
    return !bytes.failed && instruction - entry->function < length;
}
