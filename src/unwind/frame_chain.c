/* Checks each step of a frame-pointer chain against the CFI of the frame that it starts from. */
#include "hstack/unwind/frame_chain.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"
#include "preceding_call.h"

/* How the next address in a chain relates to a frame. */
enum chain_link {
    LINK_UNCHECKED,
    LINK_CALLER,
    LINK_ANCESTOR, /* the frame pointer is still that of some caller */
    LINK_SIGNAL,   /* the same, in the frame that a signal handler returns to */
    LINK_INVALID,  /* the register is not a frame pointer here */
    LINK_OUTERMOST,
};

/* Whether the function has saved the register. If so, gives how far below the CFA; 0 if not at a fixed
 * offset. */
static bool is_saved(const struct cfi_row *row, unsigned number, int64_t *depth)
{
    struct cfi_rule rule;
    cfi_row_rule(row, number, &rule);
    *depth = rule.kind == CFI_OFFSET ? (int64_t) - (uint64_t)rule.offset : 0;
    return rule.kind != CFI_DAMAGED && rule.kind != CFI_UNDEFINED && rule.kind != CFI_SAME_VALUE;
}

static enum chain_link link_by_cfi(struct image *image, uint64_t address, const struct cfi_row *row)
{
    const struct arch *arch = image->arch;
    if (row->cfa_count == 0)
        return LINK_INVALID;
    if (row->is_signal_frame)
        return LINK_SIGNAL;
    struct cfi_rule return_rule;
    cfi_row_rule(row, (unsigned)row->return_column, &return_rule);
    if (return_rule.kind == CFI_UNDEFINED)
        return LINK_OUTERMOST;
    if (row->cfa_register == arch->fp)
        return LINK_CALLER;

    /* In an epilogue, a register whose slot lies below sp has been restored. */
    int64_t fp_depth, depth;
    if (!is_saved(row, arch->fp, &fp_depth) || (row->cfa_is_simple && fp_depth > row->cfa_offset))
        return LINK_ANCESTOR;
    /* Just after it has been saved, the register still has the caller's value. */
    CLEANUP(cfi_row_free) struct cfi_row before = {0};
    if (!image_cfi_row(image, address - 1, &before) || !is_saved(&before, arch->fp, &depth))
        return LINK_ANCESTOR;
    /* With a link register, compilers keep the CFA on sp; the pair that they save is the frame record. */
    bool has_record = arch->return_address != arch->pc &&
                      is_saved(row, (unsigned)row->return_column, &depth) &&
                      (uint64_t)fp_depth - (uint64_t)depth == arch->word_size;
    return has_record ? LINK_CALLER : LINK_INVALID;
}

static enum chain_link find_link(const struct site *site)
{
    /* Without CFI, the chain cannot be checked, and is accepted. */
    struct image *image = site->module->image;
    if (!image || !image->arch || !image_is_intact(image))
        return LINK_CALLER;
    uint64_t frame_size;
    bool outermost;
    if (image_go_frame(image, site->address, &frame_size, &outermost))
        return outermost ? LINK_OUTERMOST : frame_size ? LINK_CALLER : LINK_ANCESTOR;
    CLEANUP(cfi_row_free) struct cfi_row row = {0};
    return image_cfi_row(image, site->address, &row) ? link_by_cfi(image, site->address, &row) : LINK_CALLER;
}

static enum chain_link link_of(struct chain_checker *checker, const struct site *site)
{
    while (checker->links.count <= site->id)
        VECTOR_PUSH(&checker->links, LINK_UNCHECKED);
    uint8_t *link = &checker->links.items[site->id];
    if (*link == LINK_UNCHECKED)
        *link = find_link(site);
    return *link;
}

static struct frame gap_frame(struct chain_checker *checker, struct code_map *map)
{
    if (!checker->gap) {
        struct profile *profile = code_map_profile(map);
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
    enum chain_link link = LINK_CALLER;
    for (size_t i = 0; i < length && link != LINK_INVALID && link != LINK_OUTERMOST; i++) {
        uint64_t address = chain[i] - (i > 0);
        if (i > 0 && !code_map_region(map, address))
            break;
        struct site *site = code_map_site(map, address);
        if (link != LINK_CALLER) {
            if (link_of(checker, site) != LINK_SIGNAL &&
                preceding_call_in_image(site->module->image, site->address + 1).kind == PRECEDING_NO_CALL)
                break;
            VECTOR_PUSH(&walk->frames, gap_frame(checker, map));
        }
        VECTOR_PUSH(&walk->frames, (struct frame){chain[i], site});
        link = link_of(checker, site);
    }
    walk->end = link == LINK_OUTERMOST ? TRACE_COMPLETE : TRACE_NOT_RECORDED;
}

bool frame_chain_is_outermost(struct chain_checker *checker, const struct site *site)
{
    return link_of(checker, site) == LINK_OUTERMOST;
}

void chain_checker_free(struct chain_checker *checker)
{
    VECTOR_FREE(&checker->links);
}
