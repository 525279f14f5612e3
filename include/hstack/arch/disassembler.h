/* The instructions of x86 and Arm code, one at a time. */
#pragma once

#include "hstack/base/error.h"

#include <capstone/capstone.h>

struct disassembler {
    csh handle;
    cs_insn *instruction; /* the one last decoded, with its details */
};

/* For EM_X86_64, EM_386 or EM_AARCH64, on any host. x86 is written as objdump and gdb write it. */
struct error *disassembler_open(struct disassembler *disassembler, unsigned elf_machine);
void disassembler_close(struct disassembler *disassembler);

/* False if the bytes are no instruction that Capstone knows. */
bool disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address);

/* Whether the instruction last decoded changes that register, by Capstone's number. */
bool disassembler_writes(const struct disassembler *disassembler, unsigned capstone_register);

bool disassembler_in_group(const struct disassembler *disassembler, unsigned group);
