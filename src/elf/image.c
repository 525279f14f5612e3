/* Opens an ELF file, or copies it from a process's memory. */
#include "hstack/elf/image.h"

#include "hstack/base/cleanup.h"
#include "hstack/elf/build_id.h"

#include <sys/mman.h>

enum { LARGEST_COPY = 1 << 30, HEADERS_SIZE = 4096 };

struct image_cache {
    const struct image_cache_type *type;
    void *data;
};

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

/* Older versions of `perf inject --jit` write no program headers. */
static void add_text_segment(struct image *image)
{
    GElf_Shdr text;
    if (elf_find_section(image->elf, ".text", &text) && text.sh_type == SHT_PROGBITS)
        VECTOR_PUSH(&image->segments, (GElf_Phdr){PT_LOAD, PF_R | PF_X, text.sh_offset, text.sh_addr,
                                                  text.sh_addr, text.sh_size, text.sh_size});
}

/* Takes over `elf`, `fd` and `copy`. */
static struct image *image_from(Elf *elf, int fd, void *copy)
{
    struct image *image = NEW(struct image, .elf = elf, .fd = fd, .copy = copy);
    GElf_Ehdr header;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header) || (fd >= 0 && fstat(fd, &image->status))) {
        image_close(image);
        return NULL;
    }
    image->arch = arch_for_elf(header.e_machine);
    image->build_id = build_id_of_elf(elf);
    GElf_Phdr segment;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
        VECTOR_PUSH(&image->segments, segment);
    if (header.e_phnum == 0 && header.e_type == ET_DYN)
        add_text_segment(image);
    return image;
}

Elf *elf_begin_at(int fd, uint64_t offset, struct elf_view *view)
{
    struct stat status;
    elf_version(EV_CURRENT);
    if (offset == 0)
        return elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (fstat(fd, &status) || offset >= (uint64_t)status.st_size)
        return NULL;
    size_t size = status.st_size - offset;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)offset);
    if (bytes == MAP_FAILED)
        return NULL;
    *view = (struct elf_view){bytes, size};
    return elf_memory(bytes, size);
}

void elf_view_free(struct elf_view *view)
{
    if (view->bytes)
        munmap(TAKE(view->bytes), view->size);
}

struct image *image_open_at(int fd, uint64_t offset)
{
    struct elf_view view = {0};
    struct image *image = image_from(elf_begin_at(fd, offset, &view), fd, NULL);
    if (!image) {
        elf_view_free(&view);
        return NULL;
    }
    image->offset = offset;
    image->view = view;
    return image;
}

struct image *image_open(int fd)
{
    return image_open_at(fd, 0);
}

static struct image *image_in_memory(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    return image_from(elf_memory(bytes, size), -1, bytes);
}

static void drop_section_headers(uint8_t *bytes)
{
    Elf32_Ehdr *header32 = (Elf32_Ehdr *)bytes;
    Elf64_Ehdr *header64 = (Elf64_Ehdr *)bytes;
    if (bytes[EI_CLASS] == ELFCLASS32)
        header32->e_shoff = header32->e_shnum = header32->e_shstrndx = 0;
    else
        header64->e_shoff = header64->e_shnum = header64->e_shstrndx = 0;
}

static struct image *copy_headers(struct address_space *space, uint64_t base)
{
    AUTO_FREE uint8_t *bytes = xmalloc(HEADERS_SIZE);
    if (!address_space_read(space, base, bytes, HEADERS_SIZE))
        return NULL;
    drop_section_headers(bytes);
    return image_in_memory(TAKE(bytes), HEADERS_SIZE);
}

struct image *image_read_headers(int fd, uint64_t offset)
{
    AUTO_FREE uint8_t *bytes = xcalloc(HEADERS_SIZE, 1);
    if (pread(fd, bytes, HEADERS_SIZE, (off_t)offset) <= 0)
        return NULL;
    drop_section_headers(bytes);
    struct image *image = image_in_memory(TAKE(bytes), HEADERS_SIZE);
    if (image)
        image->offset = offset;
    return image;
}

static struct image *copy_segments(struct address_space *space, const struct image *headers, uint64_t bias)
{
    uint64_t size = HEADERS_SIZE;
    VECTOR_FOR_EACH (segment, &headers->segments) {
        if (segment->p_type == PT_LOAD &&
            (segment->p_offset > LARGEST_COPY || segment->p_filesz > LARGEST_COPY - segment->p_offset))
            return NULL;
        if (segment->p_type == PT_LOAD)
            size = MAX(size, segment->p_offset + segment->p_filesz);
    }
    AUTO_FREE uint8_t *bytes = xcalloc(1, size);
    VECTOR_FOR_EACH (segment, &headers->segments) {
        bool is_unreadable =
            segment->p_type == PT_LOAD &&
            !address_space_read(space, bias + segment->p_vaddr, bytes + segment->p_offset, segment->p_filesz);
        if (is_unreadable && segment->p_flags & PF_X) /* a core file holds only the first page */
            return NULL;
    }
    drop_section_headers(bytes);
    return image_in_memory(TAKE(bytes), size);
}

/* The vdso is mapped whole, with its section headers. */
static struct image *copy_vdso(struct address_space *space, const struct mapping *mapping)
{
    size_t size = MIN(mapping->end - mapping->start, 1 << 20);
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    return address_space_read(space, mapping->start, bytes, size) ? image_in_memory(TAKE(bytes), size) : NULL;
}

struct image *image_copy(struct address_space *space, uint64_t base)
{
    const struct mapping *mapping = maps_find(&space->maps, base);
    if (mapping && strcmp(mapping->path, "[vdso]") == 0)
        return copy_vdso(space, mapping);

    struct image *headers = copy_headers(space, base), *image = NULL;
    const GElf_Phdr *first = headers ? image_segment(headers, PT_LOAD) : NULL;
    if (first) {
        uint64_t bias = base - (first->p_vaddr - first->p_offset);
        image = copy_segments(space, headers, bias);
        if (image)
            image->copy_bias = bias;
    }
    image_close(headers);
    return image;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    VECTOR_FOR_EACH (cache, &image->caches) {
        cache->type->release(cache->data);
        free(cache->data);
    }
    VECTOR_FREE(&image->caches);
    elf_end(image->elf);
    elf_view_free(&image->view);
    guard_close(&image->fd);
    VECTOR_FREE(&image->segments);
    free(image->copy);
    free(image);
}

void *image_cache(struct image *image, const struct image_cache_type *type)
{
    VECTOR_FOR_EACH (cache, &image->caches)
        if (cache->type == type)
            return cache->data;
    return VECTOR_PUSH(&image->caches, (struct image_cache){type, xcalloc(1, type->size)})->data;
}

bool image_is_intact(const struct image *image)
{
    struct stat now;
    if (image->fd < 0 || fstat(image->fd, &now))
        return image->fd < 0;
    if (now.st_size != image->status.st_size)
        return false;
    if (memcmp(&now.st_mtim, &image->status.st_mtim, sizeof now.st_mtim) == 0)
        return true;

    /* A new mtime may come from touch(1), so the build id decides. */
    struct build_id id = build_id_of_file(image->fd);
    return id.size && build_id_equal(&id, &image->build_id);
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size)
{
    size_t file_size;
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &file_size);
    VECTOR_FOR_EACH (segment, &image->segments) {
        uint64_t within = address - segment->p_vaddr;
        if (!file || segment->p_type != PT_LOAD || within >= segment->p_filesz ||
            segment->p_offset >= file_size || within >= file_size - segment->p_offset)
            continue;
        *size = MIN(segment->p_filesz, file_size - segment->p_offset) - within;
        return file + segment->p_offset + within;
    }
    return NULL;
}

const GElf_Phdr *image_segment(const struct image *image, uint32_t type)
{
    VECTOR_FOR_EACH (segment, &image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

bool image_segment_is_mapped(const struct image *image, const GElf_Phdr *segment,
                             const struct mapping *mapping, uint64_t *bias)
{
    uint64_t start = image->offset + segment->p_offset;
    if (segment->p_type != PT_LOAD || start >= mapping->offset + (mapping->end - mapping->start) ||
        mapping->offset >= start + segment->p_filesz)
        return false;
    *bias = mapping->start - mapping->offset + start - segment->p_vaddr;
    return true;
}
