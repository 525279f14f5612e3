/* Asks the segments on both sides of a mapping whether their file has its code at that address. */
#include "moved_text.h"

#include "hstack/base/text.h"
#include "hstack/elf/image.h"

enum { FURTHEST_NEIGHBOUR = 6, COMPARED_SIZE = 4096, PAGE = 4096 };

bool mapping_has_file(const struct mapping *mapping)
{
    static const char *const not_files[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < ARRAY_SIZE(not_files); i++)
        if (text_starts_with(mapping->path, not_files[i]))
            return false;
    return mapping->path[0] == '/' || strcmp(mapping->path, "[vdso]") == 0;
}

static const struct mapping *neighbour(const struct maps *maps, const struct mapping *mapping,
                                       ptrdiff_t distance)
{
    size_t index = mapping - maps->list.items + distance;
    return index < maps->list.count ? &maps->list.items[index] : NULL;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
    return a && a->path == b->path && a->inode == b->inode;
}

bool mapping_has_siblings(const struct maps *maps, const struct mapping *mapping)
{
    return is_same_file(neighbour(maps, mapping, -1), mapping) ||
           is_same_file(neighbour(maps, mapping, 1), mapping);
}

static bool holds_segment(struct address_space *space, const struct mapping *mapping,
                          const struct image *image, const GElf_Phdr *segment, uint64_t bias)
{
    uint64_t first = bias + segment->p_vaddr, last = first + segment->p_filesz;
    uint64_t start = MAX(mapping->start, first), end = MIN(mapping->end, last);
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || start >= end)
        return false;
    /* A perf.data has no memory to compare. A library may have been unloaded, but a program cannot be. */
    if (!space->operations->read)
        return (image_segment(image, PT_INTERP) || bias == 0) && mapping->start + PAGE > first &&
               mapping->end < last + PAGE;
    uint8_t live[COMPARED_SIZE];
    size_t size = 0;
    const uint8_t *bytes = image_bytes(image, start - bias, &size);
    size = MIN(MIN(size, sizeof live), end - start);
    return bytes && address_space_read(space, start, live, size) && memcmp(live, bytes, size) == 0;
}

/* Segments may share a page of the file, so each one that `near` could be gives a bias to try. */
static bool find_bias(struct address_space *space, const struct mapping *mapping, const struct mapping *near,
                      const struct image *image, uint64_t *bias)
{
    VECTOR_FOR_EACH (own, &image->segments) {
        if (!image_segment_is_mapped(image, own, near, bias))
            continue;
        VECTOR_FOR_EACH (code, &image->segments)
            if (holds_segment(space, mapping, image, code, *bias))
                return true;
    }
    return false;
}

/* Not through the store: most of these files have nothing to do with the profile. */
static struct image *open_image(struct address_space *space, const struct mapping *mapping)
{
    int fd = space->operations->open_mapping(space, mapping, &(const char *){0});
    return fd < 0 ? NULL : image_open(fd);
}

/* A copy of one segment may begin with the ELF header too, but lacks the others. */
static bool maps_whole_image(struct address_space *space, const struct mapping *mapping)
{
    struct image *image = mapping_has_file(mapping) ? open_image(space, mapping) : NULL;
    bool is_whole = image;
    for (size_t i = 0; is_whole && i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz)
            is_whole = image_bytes(image, segment->p_vaddr + segment->p_filesz - 1, &(size_t){0});
    }
    image_close(image);
    return is_whole;
}

const struct mapping *moved_text_find_owner(struct address_space *space, const struct mapping *mapping,
                                            uint64_t *bias)
{
    /* Its neighbours may be left from a library that had the address before, with the same code. */
    if (maps_whole_image(space, mapping))
        return NULL;
    for (ptrdiff_t side = -1; side <= 1; side += 2) {
        for (ptrdiff_t distance = 1; distance <= FURTHEST_NEIGHBOUR; distance++) {
            const struct mapping *near = neighbour(&space->maps, mapping, side * distance);
            if (!near || near->path[0] != '/' || !mapping_has_file(near) || is_same_file(near, mapping))
                continue;
            struct image *image = open_image(space, near);
            bool is_owner = image && find_bias(space, mapping, near, image, bias);
            image_close(image);
            if (is_owner)
                return near;
            if (!near->deleted) /* or else it may be another part that was moved */
                break;
        }
    }
    return NULL;
}
