#include "hstack/unwind/frame_chain.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/symbolize/debug_info.h"

#include <dwarf.h>

/* What the next address of a chain is to a frame. */
enum link {
    LINK_UNSEEN,
    LINK_CALLER,
    LINK_ANCESTOR, /* the frame pointer is still that of some caller */
    LINK_SIGNAL,   /* the same, in the frame that a signal handler returns to */
    LINK_NOTHING,
    LINK_OUTERMOST,
};

static Dwarf_Frame *rules_at(struct image *image, uint64_t address)
{
    Dwarf_Frame *rules;
    if (dwarf_cfi_addrframe(unwind_table_cfi(image), address, &rules) == 0 ||
        dwarf_cfi_addrframe(image_debug_frame(image), address, &rules) == 0)
        return rules;
    return NULL;
}

struct saving {
    enum { UNDEFINED, IN_PLACE, SAVED } kind;
    int64_t depth; /* below the CFA; 0 if it is kept in some other way */
};

static struct saving saving_of(Dwarf_Frame *rules, unsigned number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (!rules || dwarf_frame_register(rules, (int)number, room, &operations, &count))
        return (struct saving){IN_PLACE};
    if (count == 0)
        return (struct saving){operations ? UNDEFINED : IN_PLACE};
    bool at_offset = count == 2 && operations[1].atom == DW_OP_plus_uconst;
    return (struct saving){SAVED, at_offset ? (int64_t)-operations[1].number : 0};
}

static bool is_based_on(const Dwarf_Op *operation, unsigned number)
{
    return operation->atom == DW_OP_bregx ? operation->number == number
                                          : operation->atom == DW_OP_breg0 + number;
}

static enum link link_by_rules(struct image *image, uint64_t address, Dwarf_Frame *rules)
{
    const struct arch *arch = image->arch;
    bool is_signal;
    int return_address = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *cfa;
    size_t count;
    if (return_address < 0 || dwarf_frame_cfa(rules, &cfa, &count) || count == 0)
        return LINK_NOTHING;
    if (is_signal)
        return LINK_SIGNAL;
    struct saving caller = saving_of(rules, (unsigned)return_address), fp = saving_of(rules, arch->fp);
    if (caller.kind == UNDEFINED)
        return LINK_OUTERMOST;
    if (is_based_on(cfa, arch->fp))
        return LINK_CALLER;

    /* In an epilogue, a register whose place lies below sp has been restored. */
    if (fp.kind != SAVED || (cfa->atom == DW_OP_bregx && fp.depth > (int64_t)cfa->number2))
        return LINK_ANCESTOR;
    AUTO_FREE Dwarf_Frame *before = rules_at(image, address - 1);
    if (saving_of(before, arch->fp).kind != SAVED)
        return LINK_ANCESTOR;
    /* With a link register, compilers keep the CFA on sp; the pair that they save is the frame record. */
    bool has_record = arch->return_address != arch->pc && fp.depth == caller.depth + arch->word_size;
    return has_record ? LINK_CALLER : LINK_NOTHING;
}

static enum link find_link(const struct site *site)
{
    /* Without tables there is no evidence against the chain. */
    struct image *image = site->module->image;
    if (!image || !image->arch || !image_is_intact(image))
        return LINK_CALLER;
    uint64_t frame_size;
    bool outermost;
    if (image_go_frame(image, site->address, &frame_size, &outermost))
        return outermost ? LINK_OUTERMOST : frame_size ? LINK_CALLER : LINK_ANCESTOR;
    AUTO_FREE Dwarf_Frame *rules = rules_at(image, site->address);
    return rules ? link_by_rules(image, site->address, rules) : LINK_CALLER;
}

static enum link link_of(struct chain_checker *checker, const struct site *site)
{
    while (checker->links.count <= site->id)
        VECTOR_PUSH(&checker->links, LINK_UNSEEN);
    uint8_t *link = &checker->links.items[site->id];
    if (*link == LINK_UNSEEN)
        *link = find_link(site);
    return *link;
}

static bool follows_call(const struct site *site)
{
    enum { LONGEST_CALL = 8 };
    const struct image *image = site->module->image;
    size_t size;
    const uint8_t *code =
        image && image->arch ? image_bytes(image, site->address + 1 - LONGEST_CALL, &size) : NULL;
    int64_t jump;
    return !code || size < LONGEST_CALL ||
           image->arch->ends_with_call(code + LONGEST_CALL, LONGEST_CALL, &jump);
}

static struct frame gap_frame(struct chain_checker *checker, struct code_map *map)
{
    if (!checker->gap) {
        struct profile *profile = image_store_profile(code_map_store(map));
        struct module *module = profile_add_module(profile, MODULE_FILE, "[no frame pointer]");
        module->is_system = true;
        checker->gap = profile_site(profile, module, 0);
        checker->gap->locations = NEW(struct location, .function = text_intern("[missing-callers]"));
        checker->gap->location_count = 1;
        profile_note(profile, "[missing-callers] marks where frame pointers pass over a caller; "
                              "perf record --call-graph dwarf finds them all");
    }
    return (struct frame){0, checker->gap};
}

void frame_chain_walk(struct chain_checker *checker, struct code_map *map, const uint64_t *chain,
                      size_t length, struct walk *walk)
{
    enum link link = LINK_CALLER;
    for (size_t i = 0; i < length && link != LINK_NOTHING && link != LINK_OUTERMOST; i++) {
        uint64_t address = chain[i] - (i > 0);
        if (i > 0 && !code_map_region(map, address))
            break;
        struct site *site = code_map_site(map, address);
        if (link != LINK_CALLER) {
            if (link_of(checker, site) != LINK_SIGNAL && !follows_call(site))
                break;
            VECTOR_PUSH(&walk->frames, gap_frame(checker, map));
        }
        VECTOR_PUSH(&walk->frames, (struct frame){chain[i], site});
        link = link_of(checker, site);
    }
    walk->end = link == LINK_OUTERMOST ? TRACE_COMPLETE : TRACE_NOT_RECORDED;
}

void chain_checker_free(struct chain_checker *checker)
{
    VECTOR_FREE(&checker->links);
}
