/* Searches the program's data for `allgs` and `waitReasonStrings`. */
#include "go.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/elf/image.h"

enum {
    BLOCK = 64 << 10,
    SLICE_WORDS = 3,
    LONGEST_SEARCH = 256 << 20, /* of each section */
    MOST_GOROUTINES = 1 << 26,
    MOST_CANDIDATES = 1 << 16,
    MOST_REASONS = 128,
    LONGEST_REASON = 48,
};

struct variable_search {
    const struct go_runtime *go;
    struct address_space *space;
    struct go_variables found;
    size_t candidates;
};

/* It is given the address and the content of SLICE_WORDS words, and says whether to go on. */
typedef bool word_visitor(struct variable_search *search, uint64_t address, const void *words);

static bool holds_goroutine(const struct variable_search *search, uint64_t array, uint64_t index)
{
    size_t word = search->go->arch->word_size;
    uint64_t address = 0;
    struct goroutine g;
    return address_space_read(search->space, array + index * word, &address, word) &&
           goroutine_read(search->go, address, &g) && g.has_started;
}

/* allgs is the longest slice that starts with a goroutine. The one in its middle tells it from a lone pointer
 * to the same array; the last may not have been stored yet. */
static bool try_as_allgs(struct variable_search *search, uint64_t address, const void *words)
{
    (void)address;
    const struct go_runtime *go = search->go;
    uint64_t array = go_word(go, words, 0), length = go_word(go, words, 1), capacity = go_word(go, words, 2);
    if (length <= search->found.allgs_length || length > capacity || capacity > MOST_GOROUTINES ||
        capacity > 4 * length || !array || array % go->arch->word_size)
        return true;
    if (holds_goroutine(search, array, 0) && holds_goroutine(search, array, (length - 1) / 2)) {
        search->found.allgs = array;
        search->found.allgs_length = length;
    }
    return ++search->candidates < MOST_CANDIDATES;
}

/* A string constant, from the file: what the program has put into its memory is never shown. */
static const char *constant_text(const struct go_runtime *go, const void *header)
{
    const struct code_region *code = &go->runtime.code;
    size_t size, length = go_word(go, header, 1);
    const uint8_t *text = length && length <= LONGEST_REASON
                              ? image_bytes(code->module->image, go_word(go, header, 0) - code->bias, &size)
                              : NULL;
    return text && size >= length ? text_intern_length((const char *)text, length) : NULL;
}

/* The numbers of the reasons change with each release, so their texts come from the program itself. */
static bool try_as_reasons(struct variable_search *search, uint64_t address, const void *words)
{
    static const char first[] = "GC assist marking";
    const struct go_runtime *go = search->go;
    if (go_word(go, words, 1) != strlen(first) || constant_text(go, words) != text_intern(first))
        return true;
    uint64_t header[2];
    size_t size = 2 * go->arch->word_size;
    search->found.wait_reasons.count = 0;
    VECTOR_PUSH(&search->found.wait_reasons, NULL);
    for (const char *text;
         search->found.wait_reasons.count < MOST_REASONS &&
         address_space_read(search->space, address, header, size) && (text = constant_text(go, header));
         address += size)
        VECTOR_PUSH(&search->found.wait_reasons, text);
    if (search->found.wait_reasons.count > 2 && search->found.wait_reasons.items[2] == text_intern("IO wait"))
        return false;
    search->found.wait_reasons.count = 0;
    return ++search->candidates < MOST_CANDIDATES;
}

static void visit_words(struct variable_search *search, uint64_t start, uint64_t size, word_visitor *visit)
{
    size_t word = search->go->arch->word_size, tail = (SLICE_WORDS - 1) * word;
    AUTO_FREE uint8_t *block = xmalloc(BLOCK + tail);
    start += search->go->runtime.code.bias;
    for (uint64_t done = 0; done < MIN(size, LONGEST_SEARCH); done += BLOCK) {
        size_t got = search->space->operations->read(search->space, start + done, block,
                                                     MIN(size - done, BLOCK + tail));
        for (size_t at = 0; at + tail + word <= got; at += word)
            if (!visit(search, start + done + at, block + at))
                return;
    }
}

/* Go puts variables with pointers into .data and .bss. Without sections, any writable segment may be those.
 */
static void visit_section(struct variable_search *search, const char *name, word_visitor *visit)
{
    const struct image *image = search->go->runtime.code.module->image;
    GElf_Shdr header;
    search->candidates = 0;
    if (elf_find_section(image->elf, name, &header)) {
        visit_words(search, header.sh_addr, header.sh_size, visit);
        return;
    }
    VECTOR_FOR_EACH (segment, &image->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            visit_words(search, segment->p_vaddr, segment->p_memsz, visit);
}

struct go_variables go_variables_find(const struct go_runtime *go)
{
    enum { ATTEMPTS = 3 }; /* the program may be growing the slice */
    struct variable_search search = {go, code_map_space(go->runtime.map)};
    for (int attempt = 0; attempt < ATTEMPTS && !search.found.allgs; attempt++)
        visit_section(&search, ".bss", try_as_allgs);
    visit_section(&search, ".data", try_as_reasons);
    return search.found;
}
