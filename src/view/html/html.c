/* One self-contained page: the program in page/, followed by the data that page/profile.js reads. */
#include "../report/report.h"
#include "../request.h"
#include "facts.h"
#include "hstack/analysis/waits.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/view/json_value.h"

#include <math.h>

static const unsigned char page_start[] = {
#include "page.bytes"
};

enum { MOST_COLUMNS = 9 };

/* A table of numbers, at a third of its size in JSON. Each cell is the zigzag-coded difference from the cell
 * above. It is written 5 bits to a character, lowest bits first: '?' plus the bits, plus 32 if more follow.
 * No such character is `<`. */
struct number_table {
    FILE *out;
    uint64_t above[MOST_COLUMNS];
};

static struct number_table table_begin(FILE *out, const char *name)
{
    fprintf(out, "<script type=\"text/plain\" id=\"data-%s\">", name);
    return (struct number_table){out};
}

static void table_end(struct number_table *table)
{
    fputs("</script>\n", table->out);
}

static void table_put(struct number_table *table, const uint64_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t change = cells[i] - table->above[i], bits = change >> 63 ? ~(change << 1) : change << 1;
        table->above[i] = cells[i];
        for (; bits >= 32; bits >>= 5)
            putc_unlocked('?' + 32 + (int)(bits & 31), table->out);
        putc_unlocked('?' + (int)bits, table->out);
    }
}

#define PUT_ROW(table, ...) \
    do { \
        const uint64_t cells[] = {__VA_ARGS__}; \
        _Static_assert(ARRAY_SIZE(cells) <= MOST_COLUMNS, "too many columns"); \
        table_put(table, cells, ARRAY_SIZE(cells)); \
    } while (0)

static long wait_text(struct page_stacks *stacks, const struct tally *tally)
{
    if (tally->key.state == STATE_RUNNING)
        return PAGE_NONE;
    AUTO_FREE char *text = tally_describe_wait(tally);
    const struct peer_list *peers = tally->key.wait ? tally->key.wait->peers : NULL;
    PEERS_FOR_EACH (peer, peers) {
        AUTO_FREE char *before = text;
        AUTO_FREE char *step = peer_describe(peer);
        text = text_format("%s%s %s", before, peer->depth ? " \u2192" : ";", step + strspn(step, " "));
    }
    return page_stacks_text(stacks, text);
}

static long owner_frame(struct page_stacks *stacks, const struct wait *wait)
{
    if (!wait_row_is_lock(&(struct wait_row){.wait = wait}) || !wait->owner_trace)
        return PAGE_NONE;
    CLEANUP(borrowed_calls_free) struct borrowed_calls borrowed = calls_borrow(wait->owner_trace);
    const struct call *own = call_list_own_call(borrowed.calls);
    return own->site ? (long)stack_table_frame(&stacks->table, own) : PAGE_NONE;
}

/* The report's rows of waits, in its order. Returns the row of each tally, in a new array by id. */
static uint32_t *write_wait_rows(FILE *out, const struct profile *profile, struct page_stacks *stacks)
{
    uint32_t *rows = xcalloc(profile->tallies.count, sizeof *rows);
    CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(profile);
    wait_rows_put_unusual_first(&waits, &profile->run);
    CLEANUP(table_end) struct number_table table = table_begin(out, "waitRows");
    VECTOR_FOR_EACH (row, &waits.rows) {
        const struct call *lead = wait_row_lead(row);
        AUTO_FREE char *callers = describe_wait_callers(row, row->rank <= WAIT_IS_DEEP);
        PUT_ROW(&table, lead == &row->where.call ? PAGE_NONE : (long)stack_table_frame(&stacks->table, lead),
                page_stacks_text(stacks, callers),
                wait_row_effective_rank(row, &profile->run) < WAIT_IS_USUAL);
        VECTOR_FOR_EACH (tally, &row->tallies)
            rows[(*tally)->id] = (uint32_t)(row - waits.rows.items);
    }
    return rows;
}

/* Returns the row of each tally, in a new array by id. */
static uint32_t *write_tallies(FILE *out, const struct profile *profile, struct page_stacks *stacks,
                               const uint32_t *wait_rows)
{
    uint32_t *rows = xcalloc(profile->tallies.count, sizeof *rows), row = 0;
    CLEANUP(table_end) struct number_table table = table_begin(out, "tallies");
    for (struct tally_walk walk = {profile, ALL_STATES}; walk_next(&walk);) {
        const struct tally *tally = walk.tally;
        struct page_path path = page_stacks_add(stacks, &walk);
        PUT_ROW(&table, tally->key.thread->id, path.stack, path.lead, path.ending,
                trace_end_is_unsampled(walk.calls->end), tally->key.state, wait_text(stacks, tally),
                wait_rows[tally->id], owner_frame(stacks, tally->key.wait));
        rows[tally->id] = row++;
    }
    return rows;
}

static void write_baseline(FILE *out, const struct profile *baseline, struct page_stacks *stacks)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "baseline");
    if (!baseline)
        return;
    stacks->in_baseline = true;
    bool is_weighted = page_is_weighted(baseline);
    for (struct tally_walk walk = {baseline, ALL_STATES}; walk_next(&walk);)
        PUT_ROW(&table, walk.tally->key.thread->id, page_stacks_add(stacks, &walk).stack,
                walk.tally->key.state, walk.amount.count,
                is_weighted ? walk.amount.weight : walk.amount.count,
                is_weighted ? (uint64_t)llround(sqrt(walk.amount.weight_squares)) : 0);
}

static void write_samples(FILE *out, const struct profile *profile, const uint32_t *tally_rows)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "samples");
    bool is_weighted = page_is_weighted(profile);
    VECTOR_FOR_EACH (sample, &profile->samples)
        PUT_ROW(&table, tally_rows[sample->tally->id], sample->time / MICROSECOND,
                is_weighted ? sample->weight : 1);
}

static void write_deadlocks(FILE *out, const struct profile *profile, const uint32_t *tally_rows)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "deadlocks");
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks)
        VECTOR_FOR_EACH (member, &deadlock->members)
            if ((*member)->count)
                PUT_ROW(&table, deadlock - profile->deadlocks.items, tally_rows[(*member)->id]);
}

static void write_stacks(FILE *out, const struct page_stacks *stacks)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "stacks");
    PUT_ROW(&table, PAGE_NONE, PAGE_NONE);
    VECTOR_FOR_EACH (stack, &stacks->stacks)
        PUT_ROW(&table, stack->key.parent, stack->key.frame);
}

static void write_frames(FILE *out, const struct profile *profile, const struct page_stacks *stacks,
                         const struct page_source *source)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "frames");
    for (size_t i = 0; i < stacks->frames.count; i++) {
        const struct page_frame *frame = &stacks->frames.items[i];
        PUT_ROW(&table, frame->name, frame->line_name, page_module_number(profile, frame),
                source->frame_files[i], frame->key.path ? frame->key.number : 0);
    }
}

static void write_excerpts(FILE *out, const struct page_source *source)
{
    CLEANUP(table_end) struct number_table table = table_begin(out, "excerpts");
    VECTOR_FOR_EACH (excerpt, &source->excerpts)
        PUT_ROW(&table, excerpt->key.name, excerpt->key.file, excerpt->key.first, excerpt->last);
}

/* Without any `<`, no text can end the element or open a comment. In JSON it occurs only in strings. */
static void write_facts(FILE *out, struct json_object *facts)
{
    const char *text = json_object_to_json_string_ext(facts, JSON_LAYOUT);
    if (!text)
        xmalloc_failed(0);
    fputs("<script type=\"application/json\" id=\"data-facts\">", out);
    for (; *text; text++) {
        if (*text == '<')
            fputs("\\u003c", out);
        else
            fputc(*text, out);
    }
    fputs("</script>\n", out);
    json_object_put(facts);
}

static struct error *write_html(FILE *out, const struct profile *profile, const struct view_options *options)
{
    struct error *error =
        request_prepare(profile, &(struct view_options){.baseline = options->baseline}, NULL);
    if (error)
        return error;

    const struct profile *baseline = options->baseline;
    CLEANUP(page_stacks_free) struct page_stacks stacks;
    page_stacks_init(&stacks, stacks_need_process_names(profile, baseline));
    fwrite(page_start, 1, sizeof page_start, out);
    AUTO_FREE uint32_t *wait_rows = write_wait_rows(out, profile, &stacks);
    AUTO_FREE uint32_t *tally_rows = write_tallies(out, profile, &stacks, wait_rows);
    write_baseline(out, baseline, &stacks);
    write_samples(out, profile, tally_rows);
    write_deadlocks(out, profile, tally_rows);
    write_stacks(out, &stacks);

    CLEANUP(page_source_free) struct page_source source = page_source_collect(&stacks, &options->source);
    write_frames(out, profile, &stacks, &source);
    write_excerpts(out, &source);
    write_facts(out, page_facts(profile, options, &stacks, &source));
    fputs("</body>\n</html>\n", out);
    return NULL;
}

const struct format html_format = {
    .name = "html",
    .extensions = {".html", ".htm"},
    .traits = FORMAT_HAS_TIME_AXIS | FORMAT_NEEDS_COUNTERS | FORMAT_NEEDS_SAMPLES | FORMAT_SHOWS_SECTIONS |
              FORMAT_SHOWS_THREADS | FORMAT_SHOWS_DIFF,
    .write = write_html,
};
