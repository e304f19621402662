#include "unwind/eh_frame.h"

#include "os/module_search.h"
#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f /* the rest of a pointer's encoding is what it is relative to */
};

/* .eh_frame_hdr, in the one form that linkers write. The rows are sorted, and count from its start.
 */
struct index {
    uint8_t version, start_encoding, count_encoding, row_encoding;
    int32_t start;
    uint32_t count;
    struct {
        int32_t function, entry;
    } rows[];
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

/* Code models give an address four bytes or eight. */
static uint64_t read_number(struct cg_bytes *bytes, unsigned encoding) {
    unsigned format = encoding & FORMAT_MASK & ~DW_EH_PE_signed;
    if (format != DW_EH_PE_absptr && format != DW_EH_PE_udata8 && format != DW_EH_PE_udata4)
        cg_bytes_fail(bytes);
    uint64_t value = cg_bytes_fixed(bytes, format == DW_EH_PE_udata4 ? 4 : 8);
    return (encoding & FORMAT_MASK) == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)value : value;
}

/* The row of the last function that starts at or before the instruction, counted from 1. */
static size_t search(const struct index *index, uintptr_t instruction) {
    if (index->version != 1 || (index->start_encoding & FORMAT_MASK) != DW_EH_PE_sdata4 ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)index + index->rows[middle].function <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct cg_bytes open_record(const uint8_t *record) {
    struct cg_bytes bytes = {record, record + sizeof(uint32_t), false};
    uint64_t length = cg_bytes_fixed(&bytes, sizeof(uint32_t));
    if (length != UINT32_MAX) /* which announces the 64-bit form that no linker indexes */
        bytes.end += length;
    return bytes;
}

static bool read_augmentation(const char *letters, struct cg_bytes data,
                              struct cg_frame_entry *entry) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->address_encoding = cg_bytes_fixed(&data, 1);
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

static bool read_common_entry(const uint8_t *record, struct cg_frame_entry *entry) {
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
    entry->has_augmentation = letters[0] != '\0';
    if (entry->has_augmentation) {
        struct cg_bytes data = cg_bytes_take(&bytes, cg_bytes_uleb(&bytes));
        if (letters[0] != 'z' || !read_augmentation(letters + 1, data, entry))
            return false;
    }
    entry->common_program = bytes;
    return !bytes.failed;
}

bool cg_eh_frame_find(uintptr_t instruction, struct cg_frame_entry *entry) {
    struct cg_loaded_object module;
    if (!cg_find_loaded_object(instruction, &module) || !module.eh_frame_index)
        return false;
    const struct index *index = module.eh_frame_index;
    size_t row = search(index, instruction);
    if (!row)
        return false;
    *entry = (struct cg_frame_entry){.function = (uintptr_t)index + index->rows[row - 1].function};
    struct cg_bytes bytes = open_record((const uint8_t *)index + index->rows[row - 1].entry);
    const uint8_t *link = bytes.at;
    uint64_t distance = cg_bytes_fixed(&bytes, sizeof(uint32_t));
    if (!distance || !read_common_entry(link - distance, entry))
        return false;
    read_number(&bytes, entry->address_encoding); /* the function's start, as in the index */
    uint64_t length = read_number(&bytes, entry->address_encoding);
    if (entry->has_augmentation)
        cg_bytes_take(&bytes, cg_bytes_uleb(&bytes));
    entry->program = bytes;
    return !bytes.failed && instruction - entry->function < length;
}
