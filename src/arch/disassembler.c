/* Decodes instructions with Capstone. */
#include "hstack/arch/disassembler.h"

#include <elf.h>
#include <errno.h>

struct error *disassembler_open(struct disassembler *disassembler, unsigned elf_machine)
{
    *disassembler = (struct disassembler){0};
    bool is_x86 = elf_machine == EM_X86_64 || elf_machine == EM_386;
    cs_mode mode = !is_x86 ? CS_MODE_ARM : elf_machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    if ((!is_x86 && elf_machine != EM_AARCH64) ||
        cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, mode, &disassembler->handle))
        return error_new(ENOTSUP, "cannot decode the instructions of ELF machine %u", elf_machine);
    if (is_x86)
        cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    disassembler->instruction = cs_malloc(disassembler->handle);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (!disassembler->instruction)
        return;
    cs_free(disassembler->instruction, 1);
    cs_close(&disassembler->handle);
    disassembler->instruction = NULL;
}

bool disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address)
{
    return cs_disasm_iter(disassembler->handle, &code, &size, &address, disassembler->instruction);
}

bool disassembler_writes(const struct disassembler *disassembler, unsigned capstone_register)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(disassembler->handle, disassembler->instruction, read, &read_count, written,
                       &written_count))
        return true;
    for (unsigned i = 0; i < written_count; i++)
        if (written[i] == capstone_register)
            return true;
    return false;
}

bool disassembler_in_group(const struct disassembler *disassembler, unsigned group)
{
    return cs_insn_group(disassembler->handle, disassembler->instruction, group);
}
