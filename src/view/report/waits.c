/* The sections on threads that wait: deadlocks, and waits ranked by time. */
#include "report.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/waits.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/symbolize/resolve.h"

enum { MOST_ROWS = 10, MOST_OWNER_PLACES = 3, CALLERS_OF_UNUSUAL_WAIT = 4, MOST_ROWS_AFTER_STACKS = 3 };

static void add_thread(struct grid *grid, const struct thread *thread)
{
    AUTO_FREE char *title = thread_title(thread);
    grid_cell(grid, STYLE_PLAIN, "%s", title);
}

char *describe_deadlock(const struct deadlock *deadlock)
{
    size_t count = deadlock_size(deadlock);
    return count == 1 ? xstrdup("a thread waits for itself")
                      : text_format("%zu threads wait for each other", count);
}

static void write_deadlock(const struct report *report, const struct deadlock *deadlock)
{
    AUTO_FREE char *description = describe_deadlock(deadlock);
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_RED, "Found a deadlock: %s", description);

    struct grid grid = {"lllt"};
    VECTOR_FOR_EACH (member, &deadlock->members) {
        const struct tally_key *key = &(*member)->key;
        const struct call *own = call_list_own_call(trace_calls(key->trace));
        add_thread(&grid, key->thread);
        report_place_cells(&grid, own);
        report_source_cell(report, &grid, own);
        AUTO_FREE char *wait = key->wait ? wait_describe(key->wait) : NULL;
        if (wait)
            grid_note(&grid, STYLE_PLAIN, "waits %s", wait);
    }
    PEERS_FOR_EACH (peer, deadlock->outsiders) {
        grid_cell(&grid, STYLE_PLAIN, "%d \"%s\"", peer->tid, peer->name ?: "??");
        grid_cell(&grid, STYLE_PLAIN, "%s", peer->function ?: "??");
        if (peer->line)
            grid_cell(&grid, STYLE_PLAIN, "%s:%u", basename(peer->file ?: "??"), peer->line);
        grid_skip(&grid, peer->line ? 1 : 2);
        grid_note(&grid, STYLE_PLAIN, "%s", peer->activity ?: "waits");
    }
    grid_write(&grid, &report->output);
}

void report_deadlocks(const struct report *report)
{
    VECTOR_FOR_EACH (deadlock, &report->profile->deadlocks)
        write_deadlock(report, deadlock);
}

void report_owner_places(struct grid *grid, const struct wait_row *row)
{
    for (size_t i = 0; i < MIN(row->owner_places.count, MOST_OWNER_PLACES); i++) {
        const struct owner_place *place = &row->owner_places.items[i];
        double share = amount_share(place->own.amount, row->amount);
        if (i && share < 5)
            break;
        AUTO_FREE char *own = describe_line(&place->own.call);
        AUTO_FREE char *callee = place->callee.site ? describe_function(&place->callee) : NULL;
        bool always = place->own.amount.count == row->amount.count;
        struct percent_text part =
            supports_share(row->amount) ? percent_format(share) : (struct percent_text){"part"};
        grid_note(grid, STYLE_FAINT, "its owner was in %s%s%s%s%s%s", own, callee ? ", calling " : "",
                  callee ? callee : "", always ? "" : ", for ", always ? "" : part.text,
                  always ? "" : " of the wait");
    }
}

char *describe_wait_callers(const struct wait_row *row, bool is_unusual)
{
    const struct call *lead = wait_row_lead(row);
    size_t wanted = is_unusual ? CALLERS_OF_UNUSUAL_WAIT : !lead->location->function;
    bool is_beyond_lead = lead == &row->where.call;
    AUTO_FREE char *text = xstrdup("");
    VECTOR_FOR_EACH (caller, &row->callers) {
        const char *name = caller->call.location->function;
        if (is_beyond_lead && (caller->is_telling || (wanted && name && strcmp(name, "main") != 0))) {
            text =
                reconcat(text, text, *text ? ", " : "", brief_name(call_label(&caller->call, false)), NULL);
            wanted = name ? wanted - (wanted > 0) : MAX(wanted, 1);
        }
        is_beyond_lead |= &caller->call == lead;
    }
    if (!*text && !row->is_remainder)
        return NULL;
    return text_format("from %s%s%s", text, *text && row->is_remainder ? ", " : "",
                       row->is_remainder ? "several other callers" : "");
}

/* What the rows of the section have in common. */
struct wait_layout {
    bool names_programs;
    bool has_one_wait;
    bool all_stopped;
};

/* The chain is that of one wait, so a row of several says which. */
static void add_peers(struct grid *grid, const struct wait_row *row)
{
    PEERS_FOR_EACH (peer, row->wait->peers) {
        AUTO_FREE char *step = peer_describe(peer);
        bool is_example = peer == row->wait->peers->items && row->threads.count > 1;
        grid_note(grid, STYLE_PLAIN, "%s%s", is_example ? "for one of them, " : "", step);
    }
}

/* The count of descriptors, if that is all that is known of the other ends and is the same for all. */
static const char *watched_count(const struct wait_row *row)
{
    const struct peer_list *peers = row->wait ? row->wait->peers : NULL;
    const char *text = peers && peers->count == 1 && !peers->items->pid ? peers->items->situation : NULL;
    return row->peer_list_count == 1 && text && text_starts_with(text, "it watches") && !strchr(text, ';')
               ? text
               : NULL;
}

/* The address of a word within an unnamed condition variable tells the reader nothing. */
static char *describe_briefly(const struct wait_row *row)
{
    char *text = wait_row_describe(row), *word = strstr(text, " (futex 0x");
    if (word && !wait_row_is_lock(row))
        *word = '\0';
    return text;
}

static void add_row(const struct report *report, struct grid *grid, const struct wait_row *row,
                    struct wait_layout layout)
{
    const struct profile *profile = report->profile;
    const struct call *lead = wait_row_lead(row);
    grid_cell(grid, STYLE_PLAIN, "%s", profile->run.single ? "" : duration_format(row->amount.weight).text);
    grid_cell(grid, STYLE_PLAIN, "%s", layout.names_programs ? row->key.process : "");
    report_waiters_cell(grid, profile, row);

    /* Runnable threads share a row, so it names a place only if most of them were there. */
    if (row->key.state != STATE_RUNNABLE ||
        (row->where.call.site && 2 * row->where.amount.count > row->amount.count))
        report_own_place_cells(grid, lead, row->key.process);
    else
        grid_skip(grid, 2);
    bool is_unusual = row->rank <= WAIT_IS_DEEP || layout.has_one_wait;
    const char *count = watched_count(row);
    bool shows_count =
        count && row->wait->call && (!is_unusual || text_starts_with(row->wait->call, "epoll_"));
    AUTO_FREE char *description =
        shows_count ? text_format("in %s: %s", row->wait->call, count) : describe_briefly(row);
    grid_cell(grid, wait_row_is_lock(row) ? STYLE_YELLOW : STYLE_PLAIN, "%s",
              layout.all_stopped ? "" : description);
    if (row->key.state != STATE_RUNNABLE)
        report_waiter_titles(grid, profile, row, is_unusual);
    AUTO_FREE char *callers = describe_wait_callers(row, is_unusual);
    if (callers)
        grid_note(grid, STYLE_FAINT, "%s", callers);
    report_owner_places(grid, row);
    if (row->wait && !shows_count)
        add_peers(grid, row);
    if (row->wait && row->wait->kernel_stack)
        grid_note(grid, STYLE_FAINT, "in the kernel: %s", row->wait->kernel_stack);
}

static bool is_stopped(const struct profile *profile)
{
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->count && !((*tally)->key.wait && (*tally)->key.wait->kind == WAIT_STOPPED))
            return false;
    return profile_amount(profile, ALL_STATES).count > 0;
}

bool report_stopped(const struct report *report)
{
    const struct profile *profile = report->profile;
    if (!is_stopped(profile))
        return false;
    bool is_traced = false;
    VECTOR_FOR_EACH (thread, &profile->threads)
        is_traced |= (*thread)->state_letter == 't';
    bool is_one = profile->processes.count == 1;
    AUTO_FREE char *way_out =
        is_one ? text_format("kill -CONT %d continues it", profile->processes.items[0]->pid)
               : xstrdup("kill -CONT continues them");
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_YELLOW, "%s stopped%s%s.",
                     is_one ? "The process is" : "All processes are",
                     is_traced ? " by a debugger or another tracer" : ": ", is_traced ? "" : way_out);
    return true;
}

static struct wait_layout choose_layout(const struct profile *profile, const struct wait_rows *waits)
{
    struct wait_layout layout = {has_several_programs(profile), .all_stopped = is_stopped(profile)};
    size_t count = 0;
    VECTOR_FOR_EACH (row, &waits->rows)
        count += row->key.state == STATE_WAITING;
    layout.has_one_wait = count == 1;
    return layout;
}

/* One sample of a long run, beside longer waits. */
static bool is_stray(const struct report *report, const struct wait_rows *waits, const struct wait_row *row)
{
    return row != waits->rows.items && row->amount.count == 1 && !report->profile->run.single &&
           row->amount.weight <= report->profile->run.duration / 50;
}

void report_unusual_waits(const struct report *report)
{
    CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(report->profile);
    struct grid grid = {"rllllw"};
    struct wait_layout layout = choose_layout(report->profile, &waits);
    wait_rows_put_unusual_first(&waits, &report->profile->run);
    size_t count = 0;
    VECTOR_FOR_EACH (row, &waits.rows)
        if (row->key.state == STATE_WAITING && row->rank <= WAIT_IS_DEEP && count++ < MOST_ROWS_AFTER_STACKS)
            add_row(report, &grid, row, layout);
    if (count)
        text_output_line(&report->output, 0, STYLE_PLAIN, "Waits that stand out%s:",
                         count > MOST_ROWS_AFTER_STACKS ? " (-f report lists more)" : "");
    grid_write(&grid, &report->output);
}

void report_waits(const struct report *report)
{
    CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(report->profile);
    if (!waits.rows.count && report->options->states != OFF_CPU)
        return;
    fputc('\n', report->output.out);
    if (!waits.rows.count && report->profile->run.sampled_event) {
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "Samples of %s show no waiting. For --off-cpu, sample by time: -d TIME PID.",
                         report->profile->run.sampled_event);
        return;
    }
    if (!waits.rows.count) {
        text_output_line(&report->output, 0, STYLE_PLAIN, "No snapshot found a thread waiting.");
        return;
    }
    text_output_line(&report->output, 0, STYLE_BOLD,
                     report->profile->run.single ? "Waiting" : "Waiting (time, summed over threads)");

    struct grid grid = {"rllllw"};
    struct wait_layout layout = choose_layout(report->profile, &waits);
    wait_rows_put_unusual_first(&waits, &report->profile->run);
    /* Each rank has its own limit, so that idle pools cannot crowd out a lock. */
    size_t shown[WAIT_RANK_COUNT] = {0}, more = 0;
    VECTOR_FOR_EACH (row, &waits.rows) {
        if (report->options->states == OFF_CPU ||
            (!is_stray(report, &waits, row) && shown[row->rank]++ < MOST_ROWS))
            add_row(report, &grid, row, layout);
        else
            more++;
    }
    grid_write(&grid, &report->output);
    if (more)
        text_output_line(&report->output, 2, STYLE_FAINT, "%zu more wait%s; --off-cpu lists them all", more,
                         plural(more));
}
