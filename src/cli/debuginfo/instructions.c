/* The instruction that starts at an address, or that ends with the byte there. */
#include "cli/debuginfo/decoder.h"
#include "cli/debuginfo/object.h"
#include <stdlib.h>

static bool decode_at(Elf *elf, uint64_t address, struct cg_instruction *instruction) {
    size_t file_bytes;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &file_bytes);
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!file || !gelf_getehdr(elf, &header))
        return false;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t offset = address - segment.p_vaddr + segment.p_offset;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            address - segment.p_vaddr < segment.p_filesz && offset < file_bytes)
            return cg_decode(header.e_machine, file + offset, file_bytes - offset, instruction);
    }
    return false;
}

/* Code cannot be decoded backwards. A row of the unwinding table starts at an instruction, and so
 * does a function. 0 if there is neither. */
static uint64_t boundary_before(const struct cg_object *object, uint64_t address) {
    Dwarf_Addr start = 0;
    Dwarf_CFI *table = dwarf_getcfi_elf(object->elf);
    Dwarf_Frame *row;
    if (table && dwarf_cfi_addrframe(table, address, &row) == 0) {
        dwarf_frame_info(row, &start, NULL, NULL);
        free(row);
    }
    dwarf_cfi_end(table);
    for (size_t i = 0; i < object->symbol_count && !start; i++)
        if (object->symbols[i].type == STT_FUNC &&
            address - object->symbols[i].start < object->symbols[i].size)
            start = object->symbols[i].start;
    return start;
}

void cg_answer_instruction(struct cg_reply *reply, const struct cg_object *object, uint64_t address,
                           bool is_last_byte) {
    uint64_t next = is_last_byte ? boundary_before(object, address) : address;
    struct cg_instruction instruction = {0};
    while (next && next <= address && decode_at(object->elf, next, &instruction))
        next += instruction.length;
    if (!is_last_byte || next == address + 1)
        reply->answer.instruction = instruction;
}
