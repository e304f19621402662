#include "sim/driver/image.h"
#include <stdint.h>
#include <string.h>

#define WRAPPER_MAGIC 0x466243b1U
#define FAT_MAGIC 0xba55ed50U

struct wrapper {
    uint32_t magic, version;
    const void *fat;
};

struct fat_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fat_member {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
};

/* A record of a kernel's .nv.info section. Only the sized format has bytes after these four. */
struct record {
    uint8_t format, attribute;
    uint16_t size;
};

struct parameter_record {
    uint32_t unused;
    uint16_t index, offset;
    uint32_t size_and_flags;
};

enum {
    FORMAT_SIZED = 4,
    PARAMETER = 0x17,
    LARGE_PARAMETER = 0x45
};

static bool is_elf(const void *data) {
    return !strncmp(data, ELFMAG, SELFMAG);
}

const Elf64_Ehdr *cg_sim_image_open(const void *data) {
    const struct wrapper *wrapper = data;
    if (wrapper->magic == WRAPPER_MAGIC)
        data = wrapper->fat;
    const struct fat_header *fat = data;
    if (fat->magic != FAT_MAGIC)
        return is_elf(data) ? data : NULL;
    const char *at = (const char *)data + fat->header_size, *end = at + fat->size;
    while (at < end) {
        const struct fat_member *member = (const void *)at;
        if (is_elf(at + member->header_size))
            return (const void *)(at + member->header_size);
        at += member->header_size + member->size;
    }
    return NULL;
}

static const Elf64_Shdr *section(const Elf64_Ehdr *image, size_t index) {
    return (const Elf64_Shdr *)((const char *)image + image->e_shoff) + index;
}

static const char *contents(const Elf64_Ehdr *image, size_t index) {
    return (const char *)image + section(image, index)->sh_offset;
}

/* The index of the section whose name is the two parts joined, or 0. */
static size_t find_section(const Elf64_Ehdr *image, const char *prefix, const char *rest) {
    for (size_t i = 1; i < image->e_shnum; i++) {
        const char *name = contents(image, image->e_shstrndx) + section(image, i)->sh_name;
        if (!strncmp(name, prefix, strlen(prefix)) && !strcmp(name + strlen(prefix), rest))
            return i;
    }
    return 0;
}

bool cg_sim_image_symbol(const Elf64_Ehdr *image, const char *name, size_t *size,
                         const void **value) {
    size_t table = find_section(image, ".symtab", "");
    const Elf64_Sym *symbols = (const void *)contents(image, table);
    const char *names = contents(image, section(image, table)->sh_link);
    for (size_t i = 0; i < section(image, table)->sh_size / sizeof *symbols; i++) {
        size_t home = symbols[i].st_shndx;
        if (!home || home >= image->e_shnum || strcmp(names + symbols[i].st_name, name) != 0)
            continue;
        bool is_zero = section(image, home)->sh_type == SHT_NOBITS ||
                       home == find_section(image, ".nv.global", "");
        *size = symbols[i].st_size;
        *value = is_zero ? NULL : contents(image, home) + symbols[i].st_value;
        return true;
    }
    return false;
}

bool cg_sim_image_parameter(const Elf64_Ehdr *image, const char *kernel, size_t index,
                            struct cg_sim_parameter *out) {
    size_t info = find_section(image, ".nv.info.", kernel);
    const char *at = contents(image, info), *end = at + section(image, info)->sh_size;
    while (at < end) {
        const struct record *record = (const void *)at;
        const struct parameter_record *parameter = (const void *)(record + 1);
        bool is_large = record->attribute == LARGE_PARAMETER;
        if ((record->attribute == PARAMETER || is_large) && parameter->index == index) {
            out->offset = parameter->offset;
            out->size =
                is_large ? parameter->size_and_flags & 0xffff : parameter->size_and_flags >> 18;
            return true;
        }
        at += sizeof *record + (record->format == FORMAT_SIZED ? record->size : 0);
    }
    return false;
}
