/* Reads the version of Go from the program's build information, and a goroutine by that version's layout. */
#include "go.h"

#include "hstack/base/hash_index.h"
#include "hstack/base/text.h"
#include "hstack/elf/image.h"

/* These words of `g` have never moved. */
enum { STACK_LO, STACK_HI, M = 6, SCHED_SP, SCHED_PC, SCHED_G };
enum { GOID_AFTER_STATUS = 8, STATUS_SCAN = 0x1000, LAST_STATUS = 11, LARGEST_G_PREFIX = 320 };

/* From the DWARF of each release, for 64-bit and for 32-bit programs. `make test-runtimes` checks them. */
static const struct g_layout layouts[NEWEST_GO - OLDEST_GO + 1][2] = {
    {{96, 144, 176, 280}, {48, 72, 100, 164}}, /* 1.16 */
    {{96, 144, 176, 296}, {48, 72, 100, 184}}, /* 1.17 */
    {{96, 144, 176, 296}, {48, 72, 100, 184}}, /* 1.18 */
    {{96, 144, 176, 296}, {48, 72, 100, 184}}, /* 1.19 */
    {{96, 144, 176, 296}, {48, 72, 100, 184}}, /* 1.20 */
    {{96, 144, 176, 280}, {48, 72, 100, 172}}, /* 1.21 */
    {{96, 144, 176, 280}, {48, 72, 100, 172}}, /* 1.22 */
    {{96, 152, 184, 288}, {48, 76, 104, 176}}, /* 1.23 */
    {{96, 152, 184, 288}, {48, 76, 104, 180}}, /* 1.24 */
    {{88, 144, 176, 280}, {44, 72, 100, 176}}, /* 1.25 */
    {{88, 144, 176, 288}, {44, 72, 100, 184}}, /* 1.26 */
    {{88, 144, 176, 288}, {44, 72, 100, 184}}, /* 1.27 */
};

/* The header has this mark, the size of a pointer, and flags. */
static const char build_info_mark[] = "\xff Go buildinf:";
enum { INFO_FLAGS = 15, INFO_POINTERS = 16, INFO_TEXT = 32, INFO_IS_INLINE = 2, LONGEST_VERSION = 127 };

/* Its address in the file, or 0. A copy from memory has no sections. */
static uint64_t find_build_info(const struct image *image)
{
    GElf_Shdr header;
    if (elf_nextscn(image->elf, NULL))
        return elf_find_section(image->elf, ".go.buildinfo", &header) ? header.sh_addr : 0;
    VECTOR_FOR_EACH (segment, &image->segments) {
        size_t size;
        bool is_data = segment->p_type == PT_LOAD && segment->p_flags & PF_W;
        const uint8_t *data = is_data ? image_bytes(image, segment->p_vaddr, &size) : NULL;
        const uint8_t *found = data ? memmem(data, size, build_info_mark, strlen(build_info_mark)) : NULL;
        if (found)
            return segment->p_vaddr + (uint64_t)(found - data);
    }
    return 0;
}

static const char *read_version(const struct go_runtime *go, const struct code_region *code,
                                struct address_space *space, uint64_t info)
{
    const struct image *image = code->module->image;
    size_t size;
    const uint8_t *header = image_bytes(image, info, &size);
    if (!header || size <= INFO_TEXT - 1)
        return NULL;
    uint64_t text = info + INFO_TEXT + 1, length = size > INFO_TEXT ? header[INFO_TEXT] : 0;
    /* Before 1.18, the header points to a string. The loader may have relocated both pointers. */
    if (!(header[INFO_FLAGS] & INFO_IS_INLINE)) {
        uint64_t words[2];
        if (!address_space_read(space, code->bias + info + INFO_POINTERS, words, sizeof words) ||
            !address_space_read(space, go_word(go, words, 0), words, sizeof words))
            return NULL;
        text = go_word(go, words, 0) - code->bias;
        length = go_word(go, words, 1);
    }
    const char *version = (const char *)image_bytes(image, text, &size);
    return version && length <= MIN(size, LONGEST_VERSION) ? text_intern_length(version, length) : NULL;
}

bool go_identify(struct go_runtime *go, const struct code_region *code, struct address_space *space)
{
    const struct image *image = code->module->image;
    uint64_t info = find_build_info(image);
    if (!info) /* before 1.13 */
        return elf_find_section(image->elf, ".gopclntab", &(GElf_Shdr){0});
    go->version = read_version(go, code, space, info);
    /* A development version, "devel go1.24-5d2e", lies between two layouts. */
    long minor = go->version && text_starts_with(go->version, "go1.") && !strstr(go->version, "devel")
                     ? strtol(go->version + strlen("go1."), NULL, 10)
                     : 0;
    if (minor >= OLDEST_GO && minor <= NEWEST_GO)
        go->layout = &layouts[minor - OLDEST_GO][go->arch->word_size == 4];
    return true;
}

static uint64_t number_at(const uint8_t *bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes + offset, size);
    return number;
}

bool goroutine_read(const struct go_runtime *go, uint64_t address, struct goroutine *g)
{
    const struct g_layout *layout = go->layout;
    size_t word = go->arch->word_size;
    _Alignas(uint64_t) uint8_t bytes[LARGEST_G_PREFIX] = {0};
    if (!address_space_read(code_map_space(go->runtime.map), address, bytes, layout->gopc + word))
        return false;
    *g = (struct goroutine){
        .stack_lo = go_word(go, bytes, STACK_LO),
        .stack_hi = go_word(go, bytes, STACK_HI),
        .m = go_word(go, bytes, M),
        .sp = go_word(go, bytes, SCHED_SP),
        .pc = go_word(go, bytes, SCHED_PC),
        .lr = number_at(bytes, layout->sched_lr, word),
        .status = number_at(bytes, layout->atomicstatus, sizeof(uint32_t)) & ~(uint64_t)STATUS_SCAN,
        .goid = number_at(bytes, layout->atomicstatus + GOID_AFTER_STATUS, sizeof(uint64_t)),
        .waitreason = bytes[layout->waitreason],
        .gopc = number_at(bytes, layout->gopc, word),
        .digest = hash_words(bytes, sizeof bytes),
    };
    /* `sched.g` points back at it from its first start on, but is cleared for a moment at each later one. */
    uint64_t self = go_word(go, bytes, SCHED_G);
    g->has_started = self == address;
    return (g->has_started || !self) && g->status <= LAST_STATUS;
}
