/* Counts a function's samples by line and by instruction. */
#include "hstack/analysis/annotation.h"

#include "function_choice.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"
#include "hstack/symbolize/resolve.h"
#include "listing.h"

/* A sampled address of one annotation. */
struct hit {
    struct {
        size_t annotation;
        const struct site *site;
    } key;
    const struct location *location;
    uint64_t address; /* to show where the instruction cannot be read */
    struct self_and_total amounts;
    const struct tally *counted;
};

typedef TABLE(struct hit) hit_table;

static struct annotated_line *line_of(struct annotation *annotation, const struct location *location)
{
    const char *path = location->path ? location->path : location->file;
    bool is_known = path && location->line;
    struct annotated_line *line =
        TABLE_ROW(&annotation->lines, {is_known ? path : NULL, is_known ? location->line : 0});
    line->location = is_known ? *location : (struct location){0};
    return line;
}

/* A recursive stack has the same place many times, but counts once. */
static void count_once(struct self_and_total *amounts, const struct tally **counted,
                       const struct tally_walk *walk, bool is_self)
{
    if (*counted == walk->tally)
        return;
    *counted = walk->tally;
    amount_add(&amounts->total, walk->amount);
    if (is_self)
        amount_add(&amounts->self, walk->amount);
}

static void count_stack(struct annotations *annotations, hit_table *hits, struct function_choice *choice,
                        const struct tally_walk *walk)
{
    const struct call *first = walk->calls->list.items;
    VECTOR_FOR_EACH (call, &walk->calls->list) {
        const char *label = TABLE_ROW(&choice->locations, call->location)->label;
        if (!label)
            continue;
        /* Code that was inlined into a function counts as the function's own. */
        bool is_self = call->site == first->site && call - first < first->site->location_count;
        struct annotation *annotation = TABLE_ROW(&annotations->list, {label, call->site->module});
        count_once(&annotation->amounts, &annotation->counted, walk, is_self);
        struct annotated_line *line = line_of(annotation, call->location);
        count_once(&line->amounts, &line->counted, walk, is_self);
        struct hit *hit = TABLE_ROW(hits, {(size_t)(annotation - annotations->list.items), call->site});
        if (!hit->location) {
            hit->location = call->location;
            hit->address = call_offset(call);
        }
        count_once(&hit->amounts, &hit->counted, walk, is_self);
    }
    amount_add(&annotations->total, walk->amount);
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    int order = COMPARE(a->key.annotation, b->key.annotation);
    return order ? order : COMPARE(a->key.site->address, b->key.site->address);
}

static void add_unread(struct annotation *annotation, const struct hit *hit)
{
    VECTOR_PUSH(&line_of(annotation, hit->location)->instructions,
                (struct annotated_instruction){hit->address, NULL, hit->amounts});
}

/* The listing may be of a larger function, into which this one was inlined. */
static void add_instruction_without_samples(struct annotation *annotation, const struct site *neighbour,
                                            struct annotated_instruction instruction)
{
    struct site site = {.address = instruction.address, .module = neighbour->module};
    site_resolve(&site);
    for (uint32_t i = 0; i < site.location_count; i++) {
        const struct location *location = &site.locations[i];
        if (location->function == annotation->key.function || !location->function) {
            VECTOR_PUSH(&line_of(annotation, location)->instructions, instruction);
            break;
        }
    }
    free(site.locations);
}

/* Adds the code around the first hit, and returns the first hit beyond that code. */
static const struct hit *add_code(struct annotation *annotation, const struct hit *hit, const struct hit *end)
{
    const struct site *site = hit->key.site;
    CLEANUP(listing_free) struct listing listing = listing_around(site);
    if (listing.problem)
        annotation->problem = listing.problem;
    VECTOR_FOR_EACH (listed, &listing.instructions) {
        struct annotated_instruction instruction = {listed->address, listed->text};
        const struct location *location = NULL;
        /* A caller's site is the last byte of its call. */
        for (; hit < end && hit->key.site->address < listed->address + listed->size; hit++) {
            amount_add(&instruction.amounts.self, hit->amounts.self);
            amount_add(&instruction.amounts.total, hit->amounts.total);
            location = hit->location;
        }
        if (location)
            VECTOR_PUSH(&line_of(annotation, location)->instructions, instruction);
        else
            add_instruction_without_samples(annotation, site, instruction);
    }
    for (; hit < end && (hit->key.site == site || hit->key.site->address < listing.end); hit++)
        add_unread(annotation, hit);
    return hit;
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    if (!a->key.path || !b->key.path)
        return COMPARE(!a->key.path, !b->key.path);
    int order = strcmp(a->key.path, b->key.path);
    return order ? order : COMPARE(a->key.line, b->key.line);
}

static int compare_annotations(const void *left, const void *right)
{
    const struct annotation *a = left, *b = right;
    int order = amount_order(a->amounts.total, b->amounts.total);
    return order ? order : strcmp(a->key.function, b->key.function);
}

struct error *annotations_make(const struct profile *profile, enum state_filter states, const char *name,
                               struct annotations *out)
{
    CLEANUP(function_choice_free) struct function_choice choice = {0};
    struct error *error = function_choose(profile, states, name, &choice);
    if (error)
        return error;

    hit_table hits = {0};
    for (struct tally_walk walk = {profile, states, .merges_threads = true}; walk_next(&walk);)
        count_stack(out, &hits, &choice, &walk);
    VECTOR_SORT(&hits, compare_hits);
    for (size_t first = 0, end = 0; first < hits.count; first = end) {
        size_t number = hits.items[first].key.annotation;
        while (end < hits.count && hits.items[end].key.annotation == number)
            end++;
        for (const struct hit *hit = &hits.items[first]; hit < &hits.items[end];)
            hit = add_code(&out->list.items[number], hit, &hits.items[end]);
    }
    TABLE_FREE(&hits);

    VECTOR_FOR_EACH (annotation, &out->list)
        VECTOR_SORT(&annotation->lines, compare_lines);
    VECTOR_SORT(&out->list, compare_annotations);
    return NULL;
}

void annotations_free(struct annotations *annotations)
{
    VECTOR_FOR_EACH (annotation, &annotations->list) {
        VECTOR_FOR_EACH (line, &annotation->lines)
            VECTOR_FREE(&line->instructions);
        TABLE_FREE(&annotation->lines);
    }
    TABLE_FREE(&annotations->list);
}
