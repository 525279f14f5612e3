/* Finds an ELF file that is stored inside a larger file, unpacked and at a whole page, as in an APK. */
#include "hstack/elf/member.h"

#include "hstack/elf/image.h"

#include <unistd.h>

enum { PAGE = 4096, FURTHEST_SIBLING = 4, LONGEST_SEARCH = 128 << 20 };

static bool starts_mapped_file(int fd, uint64_t offset, const struct mapping *mapping)
{
    char magic[SELFMAG];
    if (offset > mapping->offset || pread(fd, magic, SELFMAG, (off_t)offset) != SELFMAG ||
        memcmp(magic, ELFMAG, SELFMAG))
        return false;
    struct image *headers = image_read_headers(fd, offset);
    bool is_mapped = false;
    for (size_t i = 0; headers && i < headers->segments.count; i++)
        is_mapped |= image_segment_is_mapped(headers, &headers->segments.items[i], mapping, &(uint64_t){0});
    image_close(headers);
    return is_mapped;
}

uint64_t elf_member_offset(int fd, const struct maps *maps, const struct mapping *mapping)
{
    if (mapping->offset < PAGE || starts_mapped_file(fd, 0, mapping))
        return 0;
    const struct mapping *own = maps_find(maps, mapping->start);
    size_t siblings = 0;
    for (; own && siblings <= MIN(FURTHEST_SIBLING, (size_t)(own - maps->list.items)); siblings++) {
        const struct mapping *earlier = own - siblings;
        if (earlier->path != mapping->path)
            break;
        if (starts_mapped_file(fd, earlier->offset, mapping))
            return earlier->offset;
    }
    /* perf records only the mappings of code, so the header's mapping may be unknown. */
    uint64_t page = mapping->offset / PAGE * PAGE;
    for (uint64_t back = 0; siblings <= 1 && !mapping->deleted && back < MIN(page, LONGEST_SEARCH);
         back += PAGE)
        if (starts_mapped_file(fd, page - back, mapping))
            return page - back;
    return 0;
}
