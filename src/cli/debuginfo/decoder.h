/* Decodes machine code, with Capstone. Only x86-64 is understood. */
#pragma once

#include "symbols/instruction.h"

/* The first instruction in `code`, which is for the ELF machine given. */
bool cg_decode(unsigned machine, const uint8_t *code, size_t bytes,
               struct cg_instruction *instruction);
