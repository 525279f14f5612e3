/* The workarounds that rely on libdw's internals. The header gives the reason for each. */
#include "libdw_internals.h"

#include "die.h"
#include "hstack/base/cleanup.h"

#include <dwarf.h>

void libdw_mark_uncompressed(Elf_Scn *section, GElf_Shdr *header)
{
    /* Only this handle's private copy of the header changes. */
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

void libdw_set_section_bytes(struct debug_section *section, void *bytes, size_t size)
{
    /* Some versions of libdw call elf_getdata, and others elf_rawdata. */
    section->data->d_buf = section->raw->d_buf = bytes;
    section->data->d_size = section->raw->d_size = size;
}

void libdw_hide_section(Elf_Scn *section, GElf_Shdr *header)
{
    header->sh_type = SHT_NOBITS;
    header->sh_name = 0;
    gelf_update_shdr(section, header);
}

void libdw_disable_file_search(Elf *elf)
{
    elf_cntl(elf, ELF_C_FDDONE);
}

Dwarf *libdw_open_single_unit(struct dwarf_file *file, uint64_t offset, Dwarf_Die *root)
{
    const Elf_Data *info = file->sections[SECTION_INFO].data;
    uint32_t real_length, claimed_length = offset - sizeof claimed_length;
    if (!info || offset < sizeof real_length || offset >= MIN(info->d_size, INT32_MAX))
        return NULL;
    memcpy(&real_length, info->d_buf, sizeof real_length);
    Dwarf *dwarf = real_length < claimed_length ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    memcpy(info->d_buf, &claimed_length, sizeof claimed_length);
    bool found = die_unit_root(dwarf, offset, root);
    memcpy(info->d_buf, &real_length, sizeof real_length);
    if (!found)
        dwarf_end(TAKE(dwarf));
    return dwarf;
}

bool libdw_may_read_other_units(Dwarf_Die *root)
{
    enum { MOST_ATTRIBUTES = 64 };
    size_t length;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(root, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return !abbreviation;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect ||
                i == MOST_ATTRIBUTES)
                return true;
    }
}

bool libdw_link_split_unit(struct dwarf_file *file, Dwarf_Die *skeleton, const char *name, int fd,
                           Dwarf_Die *split_root)
{
    enum { PATH_SIZE = 32 };
    for (enum dwarf_section index = SECTION_STR; index <= SECTION_LINE_STR; index++) {
        struct debug_section *strings = &file->sections[index];
        if (!strings->data || (uintptr_t)name - (uintptr_t)strings->data->d_buf >= strings->data->d_size)
            continue;
        char *original = strings->data->d_buf;
        size_t size = strings->data->d_size;
        AUTO_FREE char *replacement = xcalloc(size + PATH_SIZE, 1);
        snprintf(replacement + (name - original), PATH_SIZE, "/proc/self/fd/%d", fd);

        libdw_set_section_bytes(strings, replacement, size);
        int failure = dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split_root, NULL, NULL, NULL);
        libdw_set_section_bytes(strings, original, size);
        return !failure && split_root->addr;
    }
    return false;
}

bool libdw_would_open_other_files(Elf *dwo)
{
    GElf_Shdr header;
    return elf_find_section(dwo, ".gnu_debugaltlink", &header);
}

Dwarf_Files *libdw_read_file_table(Dwarf_Die *root, void *length_field, size_t width, uint64_t header_length)
{
    uint64_t real_length;
    Dwarf_Files *files;
    memcpy(&real_length, length_field, width);
    memcpy(length_field, &header_length, width);
    int failure = dwarf_getsrcfiles(root, &files, NULL);
    memcpy(length_field, &real_length, width);
    return failure ? NULL : files;
}
