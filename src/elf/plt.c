/* Names a PLT stub, which has no symbol, from the relocation of the GOT slot that it jumps through. */
#include "hstack/arch/plt_stub.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/elf/relocation.h"
#include "hstack/elf/symtab.h"

static bool find_section(struct image *image, uint64_t address, struct plt_section *plt)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    size_t names;
    if (!gelf_getehdr(image->elf, &file) || elf_getshdrstrndx(image->elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        const char *name = elf_strptr(image->elf, names, header.sh_name);
        if (!name || !(text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0))
            return false;
        Elf_Data *data = elf_rawdata(section, NULL);
        if (!data || !data->d_buf)
            return false;
        *plt = (struct plt_section){file.e_machine, header.sh_addr, data->d_buf, data->d_size};
        plt->got = elf_find_section(image->elf, ".got", &header) ? header.sh_addr : 0;
        plt->got_plt = elf_find_section(image->elf, ".got.plt", &header) ? header.sh_addr : 0;
        return true;
    }
    return false;
}

static const char *slot_function(struct image *image, struct symtab *table, uint64_t slot)
{
    struct relocation relocation;
    if (!relocation_find(image, slot, &relocation))
        return NULL;
    struct symbol_list list;
    GElf_Sym entry;
    if (relocation.symbol)
        return symbol_list_from_section(image->elf, relocation.symbols, &list)
                   ? symbol_list_get(&list, relocation.symbol, &entry)
                   : NULL;
    return symtab_ifunc_name(table, relocation.addend);
}

bool plt_find_stub(struct image *image, struct symtab *table, uint64_t address, struct symbol *symbol)
{
    struct plt_section section;
    struct plt_stub stub;
    if (!find_section(image, address, &section) || !plt_stub_decode(&section, address, &stub))
        return false;
    const char *function = slot_function(image, table, stub.slot);
    if (!function)
        return false;
    AUTO_FREE char *name = text_format("%.*s@plt", (int)strcspn(function, "@"), function);
    *symbol = (struct symbol){text_intern(name), stub.address, stub.size};
    return true;
}
