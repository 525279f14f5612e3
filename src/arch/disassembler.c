/* Calls Capstone through dlopen, so that hstack runs without it. */
#include "hstack/arch/disassembler.h"

#include "hstack/base/memory.h"

#include <elf.h>
#include <errno.h>

#define TEXT_OF(number) #number
#define SONAME(major) "libcapstone.so." TEXT_OF(major)
#define PACKAGE(major) "libcapstone" TEXT_OF(major)

static struct {
    LIBRARY_FUNCTION(cs_open);
    LIBRARY_FUNCTION(cs_option);
    LIBRARY_FUNCTION(cs_malloc);
    LIBRARY_FUNCTION(cs_disasm_iter);
    LIBRARY_FUNCTION(cs_regs_access);
    LIBRARY_FUNCTION(cs_insn_group);
    LIBRARY_FUNCTION(cs_free);
    LIBRARY_FUNCTION(cs_close);
} capstone;

static struct error *load_capstone(void)
{
    const struct library_symbol symbols[] = {
        LIBRARY_SYMBOL(capstone, cs_open),        LIBRARY_SYMBOL(capstone, cs_option),
        LIBRARY_SYMBOL(capstone, cs_malloc),      LIBRARY_SYMBOL(capstone, cs_disasm_iter),
        LIBRARY_SYMBOL(capstone, cs_regs_access), LIBRARY_SYMBOL(capstone, cs_insn_group),
        LIBRARY_SYMBOL(capstone, cs_free),        LIBRARY_SYMBOL(capstone, cs_close),
    };
    if (capstone.cs_close)
        return NULL;
    return library_load(SONAME(CS_API_MAJOR), PACKAGE(CS_API_MAJOR), symbols, ARRAY_SIZE(symbols));
}

struct error *disassembler_open(struct disassembler *disassembler, unsigned elf_machine)
{
    *disassembler = (struct disassembler){0};
    struct error *error = load_capstone();
    if (error)
        return error;

    bool is_x86 = elf_machine == EM_X86_64 || elf_machine == EM_386;
    cs_mode mode = !is_x86 ? CS_MODE_ARM : elf_machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    if ((!is_x86 && elf_machine != EM_AARCH64) ||
        capstone.cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, mode, &disassembler->handle))
        return error_new(ENOTSUP, "cannot decode the instructions of ELF machine %u", elf_machine);
    if (is_x86)
        capstone.cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    capstone.cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    disassembler->instruction = capstone.cs_malloc(disassembler->handle);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (!disassembler->instruction)
        return;
    capstone.cs_free(disassembler->instruction, 1);
    capstone.cs_close(&disassembler->handle);
    disassembler->instruction = NULL;
}

bool disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                         uint64_t address)
{
    return capstone.cs_disasm_iter(disassembler->handle, &code, &size, &address, disassembler->instruction);
}

bool disassembler_writes(const struct disassembler *disassembler, unsigned capstone_register)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (capstone.cs_regs_access(disassembler->handle, disassembler->instruction, read, &read_count, written,
                                &written_count))
        return true;
    for (unsigned i = 0; i < written_count; i++)
        if (written[i] == capstone_register)
            return true;
    return false;
}

bool disassembler_in_group(const struct disassembler *disassembler, unsigned group)
{
    return capstone.cs_insn_group(disassembler->handle, disassembler->instruction, group);
}
