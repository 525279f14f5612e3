/* Finds an ELF file's symbol tables, by its sections or else by PT_DYNAMIC. */
#include "hstack/elf/symtab.h"

static bool finish(struct symbol_list *list)
{
    /* With a NUL at the very end, every name ends within the table. */
    while (list->names && list->names_size && list->names[list->names_size - 1])
        list->names_size--;
    size_t entry_size = gelf_fsize(list->elf, ELF_T_SYM, 1, EV_CURRENT);
    if (list->entries && list->names && entry_size)
        list->count = MIN(list->entries->d_size / entry_size, INT_MAX);
    return list->count > 0;
}

bool symbol_list_from_section(Elf *elf, Elf_Scn *section, struct symbol_list *list)
{
    *list = (struct symbol_list){.elf = elf};
    GElf_Shdr header;
    Elf_Data *names =
        gelf_getshdr(section, &header) ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names)
        return false;
    list->entries = elf_getdata(section, NULL);
    list->names = names->d_buf;
    list->names_size = names->d_size;
    list->is_complete = header.sh_type == SHT_SYMTAB;
    return finish(list);
}

bool symbol_list_from_type(Elf *elf, uint32_t section_type, struct symbol_list *list)
{
    *list = (struct symbol_list){0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == section_type)
            return symbol_list_from_section(elf, section, list);
    return false;
}

static Elf_Data *data_at(const struct image *image, uint64_t address, uint64_t size, Elf_Type type)
{
    VECTOR_FOR_EACH (segment, &image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return elf_getdata_rawchunk(image->elf, segment->p_offset + address - segment->p_vaddr, size,
                                        type);
    return NULL;
}

static uint64_t dynamic_value(Elf_Data *dynamic, int64_t tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* glibc adds the load bias to these addresses in memory; musl and the kernel do not. */
static uint64_t dynamic_address(const struct image *image, Elf_Data *dynamic, int64_t tag)
{
    uint64_t address = dynamic_value(dynamic, tag);
    size_t size;
    bool is_relocated = address >= image->copy_bias && image_bytes(image, address - image->copy_bias, &size);
    return is_relocated ? address - image->copy_bias : address;
}

static bool read_word(const struct image *image, uint64_t address, uint32_t *word)
{
    size_t size;
    const uint8_t *bytes = image_bytes(image, address, &size);
    return bytes && size >= sizeof *word && memcpy(word, bytes, sizeof *word);
}

/* Nothing states the number of symbols, but the last chain of the hash table ends at the last of them. */
static uint32_t count_by_gnu_hash(const struct image *image, uint64_t table)
{
    uint32_t bucket_count, first, filter_words, last = 0, word;
    if (!read_word(image, table, &bucket_count) || !read_word(image, table + 4, &first) ||
        !read_word(image, table + 8, &filter_words))
        return 0;
    uint64_t at = table + 16 + filter_words * gelf_fsize(image->elf, ELF_T_ADDR, 1, EV_CURRENT);
    for (uint32_t i = 0; i < bucket_count && read_word(image, at, &word); i++, at += 4)
        last = MAX(last, word);
    if (last < first)
        return 0;
    for (at += UINT64_C(4) * (last - first); read_word(image, at, &word); at += 4, last++)
        if (word & 1)
            return last + 1;
    return 0;
}

bool symbol_list_from_dynamic(const struct image *image, struct symbol_list *list)
{
    *list = (struct symbol_list){.elf = image->elf};
    const GElf_Phdr *segment = image_segment(image, PT_DYNAMIC);
    Elf_Data *dynamic = segment ? data_at(image, segment->p_vaddr, segment->p_filesz, ELF_T_DYN) : NULL;
    if (!dynamic)
        return false;

    uint32_t count = 0;
    if (dynamic_value(dynamic, DT_HASH))
        read_word(image, dynamic_address(image, dynamic, DT_HASH) + 4, &count);
    else if (dynamic_value(dynamic, DT_GNU_HASH))
        count = count_by_gnu_hash(image, dynamic_address(image, dynamic, DT_GNU_HASH));

    size_t size = gelf_fsize(image->elf, ELF_T_SYM, count, EV_CURRENT);
    list->entries = data_at(image, dynamic_address(image, dynamic, DT_SYMTAB), size, ELF_T_SYM);
    list->names = (const char *)image_bytes(image, dynamic_address(image, dynamic, DT_STRTAB), &size);
    list->names_size = MIN(size, dynamic_value(dynamic, DT_STRSZ));
    return finish(list);
}

const char *symbol_list_get(const struct symbol_list *list, size_t index, GElf_Sym *entry)
{
    bool named = index < list->count && gelf_getsym(list->entries, (int)index, entry) && entry->st_name &&
                 entry->st_name < list->names_size;
    return named ? list->names + entry->st_name : NULL;
}
