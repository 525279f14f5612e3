/* Searches the dynamic relocations of an image, REL and RELA alike. */
#include "hstack/elf/relocation.h"

struct relocation_iterator {
    const struct image *image;
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *data;
    int index;
};

static size_t word_size(const struct image *image)
{
    return gelf_getclass(image->elf) == ELFCLASS32 ? 4 : 8;
}

static uint64_t stored_word(const struct image *image, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = image_bytes(image, address, &size);
    uint64_t word = 0;
    if (bytes && size >= word_size(image))
        memcpy(&word, bytes, word_size(image));
    return word;
}

static bool read_entry(struct relocation_iterator *iterator, GElf_Rela *entry)
{
    GElf_Rel rel;
    if (iterator->header.sh_type == SHT_RELA)
        return gelf_getrela(iterator->data, iterator->index++, entry);
    if (!gelf_getrel(iterator->data, iterator->index++, &rel))
        return false;
    *entry = (GElf_Rela){rel.r_offset, rel.r_info, (int64_t)stored_word(iterator->image, rel.r_offset)};
    return true;
}

static bool next(struct relocation_iterator *iterator, GElf_Rela *entry)
{
    while (!iterator->data || !read_entry(iterator, entry)) {
        iterator->section = elf_nextscn(iterator->image->elf, iterator->section);
        if (!gelf_getshdr(iterator->section, &iterator->header))
            return false;
        bool is_dynamic = (iterator->header.sh_type == SHT_RELA || iterator->header.sh_type == SHT_REL) &&
                          iterator->header.sh_flags & SHF_ALLOC;
        iterator->data = is_dynamic ? elf_getdata(iterator->section, NULL) : NULL;
        iterator->index = 0;
    }
    return true;
}

bool relocation_find(const struct image *image, uint64_t address, struct relocation *relocation)
{
    struct relocation_iterator iterator = {image};
    for (GElf_Rela entry; next(&iterator, &entry);)
        if (entry.r_offset == address) {
            *relocation = (struct relocation){entry.r_addend, GELF_R_SYM(entry.r_info),
                                              elf_getscn(image->elf, iterator.header.sh_link)};
            return true;
        }
    return false;
}

/* Some linkers store a pointer's value in the word itself, and some only in the relocation's addend. */
uint64_t relocation_read_pointer(const struct image *image, uint64_t address)
{
    uint64_t word = stored_word(image, address);
    struct relocation relocation;
    if (word)
        return word - image->copy_bias;
    return relocation_find(image, address, &relocation) && !relocation.symbol ? relocation.addend : 0;
}

uint64_t relocation_find_pointer(const struct image *image, uint64_t target, uint64_t after)
{
    uint64_t stored = target + image->copy_bias, lowest = UINT64_MAX;
    size_t step = word_size(image), size;
    VECTOR_FOR_EACH (segment, &image->segments) {
        uint64_t start = roundup(MAX(segment->p_vaddr, after + 1), step);
        bool is_data = segment->p_type == PT_LOAD && segment->p_flags & PF_W;
        const uint8_t *bytes = is_data ? image_bytes(image, start, &size) : NULL;
        const uint8_t *found = bytes ? memmem(bytes, size, &stored, step) : NULL;
        if (found)
            lowest = MIN(lowest, start + (found - bytes));
    }
    struct relocation_iterator iterator = {image};
    for (GElf_Rela entry; next(&iterator, &entry);)
        if ((uint64_t)entry.r_addend == target && entry.r_offset > after)
            lowest = MIN(lowest, entry.r_offset);
    return lowest == UINT64_MAX ? 0 : lowest;
}
