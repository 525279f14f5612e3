/* Draws the pages of --top. */
#include "screen.h"

#include "callers.h"
#include "hstack/analysis/figures.h"
#include "hstack/analysis/label.h"
#include "hstack/analysis/process_label.h"
#include "hstack/analysis/waits.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"
#include "terminal.h"

#include <inttypes.h>
#include <math.h>

/* On a narrower terminal, the rates would cut the names and lines short. */
enum { ROOM_FOR_RATES = 100 };

struct canvas {
    struct top_screen *screen;
    struct report report; /* for the cells that the report has too */
    int row;
    int rows_below; /* kept for the pane of waits */
};

static void draw_text(struct canvas *canvas, enum look look, const char *format, ...) PRINTF_LIKE(3);
static void draw_text(struct canvas *canvas, enum look look, const char *format, ...)
{
    AUTO_FREE char *raw = FORMATTED(format);
    AUTO_FREE char *text = text_escape(raw);
    terminal_line(canvas->row++, look, text);
}

/* Brings the selection into view. Returns the end of the items to draw, which begin at its `first`. */
static long scroll_to_selection(struct scroller *scroller, size_t count, long room)
{
    scroller->count = (long)count;
    scroller->room = room = MAX(room, 1);
    scroller->selected = MAX(MIN(scroller->selected, scroller->count - 1), 0);
    scroller->first = MAX(MIN(scroller->first, scroller->selected), scroller->selected - room + 1);
    scroller->first = MAX(MIN(scroller->first, scroller->count - room), 0);
    return MIN(scroller->first + room, scroller->count);
}

static long rows_left(const struct canvas *canvas)
{
    return terminal_rows() - 1 - canvas->rows_below - canvas->row;
}

static void draw_grid(struct canvas *canvas, struct grid *grid, enum page page)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    struct text_output output = {text_stream(&text, &length), MAX(terminal_columns() - 1, 1)};
    grid_write(grid, &output);
    fclose(output.out);

    const struct scroller *scroller = &canvas->screen->scrollers[page];
    long item = scroller->first - grid->has_titles;
    for (char *rest = text; *rest; item++) {
        char *line = strsep(&rest, "\n");
        bool is_selected = canvas->screen->page == page && item == scroller->selected;
        if (is_selected && *line)
            *line = '>';
        terminal_line(canvas->row++,
                      is_selected              ? LOOK_SELECTED
                      : item < scroller->first ? LOOK_BOLD
                                               : LOOK_PLAIN,
                      line);
    }
}

static void add_figure(struct grid *grid, double figure, int decimals)
{
    if (isnan(figure))
        grid_skip(grid, 1);
    else
        grid_cell(grid, STYLE_PLAIN, "%.*f", decimals, figure);
}

static void add_thread(const struct top_screen *screen, struct grid *grid, const struct thread *thread)
{
    const char *hottest = hottest_line_label(&screen->hottest[thread->id]);
    const char *verdict = thread_verdict(screen->profile, thread);
    struct figures figures = thread_figures(screen->profile, thread);
    bool has_room = terminal_columns() >= ROOM_FOR_RATES;
    grid_cell(grid, STYLE_PLAIN, "%d", thread->tid);
    grid_cell(grid, STYLE_PLAIN, "%s",
              screen->profile->processes.count > 1 ? process_label(screen->profile, thread->process) : "");
    grid_cell(grid, STYLE_PLAIN, "%s", thread->name);
    grid_cell(grid, STYLE_PLAIN, "%c", thread->state_letter ? thread->state_letter : '?');
    add_figure(grid, figures.cpu_percent, 1);
    add_figure(grid, figures.system_percent, 0);
    add_figure(grid, figures.ipc, 2);
    add_figure(grid, has_room || screen->order == BY_FAULTS ? figures.faults_per_second : NAN, 0);
    add_figure(grid, has_room || screen->order == BY_SWITCHES ? figures.switches_per_second : NAN, 0);
    grid_cell(grid, STYLE_PLAIN, "%s", hottest ? hottest : "");
    grid_cell(grid, STYLE_PLAIN, "%s", verdict ? verdict : "");
}

static void draw_threads(struct canvas *canvas)
{
    static const char *const titles[] = {"TID",        "PROCESS",      "THREAD", "S",
                                         " CPU%",      "SYS",          "IPC",    "FAULTS/s",
                                         "SWITCHES/s", "HOTTEST LINE", "VERDICT"};
    struct top_screen *screen = canvas->screen;
    struct grid grid = {"rllrrrrrrlt", .has_titles = true};
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        grid_cell(&grid, STYLE_PLAIN, "%s", titles[i]);
    struct scroller *scroller = &screen->scrollers[PAGE_THREADS];
    long end = scroll_to_selection(scroller, screen->threads.count, (rows_left(canvas) - 3) / 2);
    for (long i = scroller->first; i < end; i++)
        add_thread(screen, &grid, screen->threads.items[i]);
    draw_grid(canvas, &grid, PAGE_THREADS);
}

static void draw_lines(struct canvas *canvas)
{
    const struct hot_lines *lines = &canvas->screen->lines;
    enum state_filter states = top_screen_states(canvas->screen);
    AUTO_FREE char *basis = describe_basis(canvas->screen->profile, lines->total, states);
    canvas->row++;
    draw_text(canvas, LOOK_BOLD, "%s lines (%s)", states == OFF_CPU ? "Waiting" : "Hot", basis);
    struct grid grid = {HOT_LINE_COLUMNS};
    struct scroller *scroller = &canvas->screen->scrollers[PAGE_LINES];
    long end = scroll_to_selection(scroller, lines->rows.count, rows_left(canvas));
    for (long i = scroller->first; i < end; i++) {
        const struct hot_line *line = &lines->rows.items[i];
        report_hot_line_cells(&canvas->report, &grid, line, lines->total);
        if (states == ON_CPU && call_is_unsampled(&line->call))
            grid_cell(&grid, STYLE_PLAIN, "%s", canvas->screen->unsampled.causes.items->key);
        else
            report_source_cell(&canvas->report, &grid, &line->call);
    }
    draw_grid(canvas, &grid, PAGE_LINES);
}

/* A quarter of the screen at most. */
static size_t shown_waits(const struct top_screen *screen)
{
    return MIN(screen->waits.rows.count, (size_t)MAX(terminal_rows() / 4 - 1, 0));
}

static void add_wait(const struct profile *profile, struct grid *grid, const struct wait_row *row)
{
    const struct thread *first = row->threads.items[0];
    AUTO_FREE char *description = wait_row_describe(row);
    grid_cell(grid, STYLE_PLAIN, "%s", duration_format(row->amount.weight).text);
    grid_cell(grid, STYLE_PLAIN, "%s", has_several_programs(profile) ? row->key.process : "");
    if (row->threads.count == 1)
        grid_cell(grid, STYLE_PLAIN, "%d \"%s\"", first->tid, thread_label(profile, first));
    else
        grid_cell(grid, STYLE_PLAIN, "%zu threads", row->threads.count);
    if (row->key.state == STATE_RUNNABLE)
        grid_skip(grid, 2);
    else
        report_place_cells(grid, wait_row_lead(row));
    grid_cell(grid, STYLE_PLAIN, "%s", description);
}

static void draw_waits(struct canvas *canvas)
{
    const struct top_screen *screen = canvas->screen;
    size_t shown = shown_waits(screen), count = screen->waits.rows.count;
    if (!shown)
        return;
    canvas->row = terminal_rows() - canvas->rows_below;
    draw_text(canvas, LOOK_BOLD, shown < count ? "Waiting (%zu of %zu waits)" : "Waiting", shown, count);
    struct grid grid = {"rllllt"};
    for (size_t i = 0; i < shown; i++)
        add_wait(screen->profile, &grid, &screen->waits.rows.items[i]);
    draw_grid(canvas, &grid, PANE_WAITS);
}

static const struct tally *most_frequent_tally(const struct top_screen *screen, uint64_t *count)
{
    const struct tally *most = NULL;
    VECTOR_FOR_EACH (item, &screen->profile->tallies) {
        const struct tally *tally = *item;
        if (tally->key.thread->tid != screen->selected_tid)
            continue;
        *count += tally->count;
        if (tally->count > (most ? most->count : 0))
            most = tally;
    }
    return most;
}

static void draw_stack(struct canvas *canvas)
{
    uint64_t count = 0;
    const struct tally *tally = most_frequent_tally(canvas->screen, &count);
    if (!tally) {
        draw_text(canvas, LOOK_BOLD, "Thread %d has no snapshot in this interval.",
                  canvas->screen->selected_tid);
        return;
    }
    const struct call_list *calls = trace_calls(tally->key.trace);
    AUTO_FREE char *wait = tally->key.wait ? wait_describe(tally->key.wait) : NULL;
    AUTO_FREE char *incomplete = call_list_explain_end(calls);
    draw_text(canvas, LOOK_BOLD, "Stack of %d \"%s\" in %" PRIu64 " of %" PRIu64 " snapshots: %s %s",
              tally->key.thread->tid, tally->key.thread->name, tally->count, count,
              thread_state_name(tally->key.state), wait ? wait : "");
    if (incomplete)
        draw_text(canvas, LOOK_PLAIN, "%s %s", call_label(call_list_placeholder(calls), false), incomplete);

    struct grid grid = {"rllt"};
    struct scroller *scroller = &canvas->screen->scrollers[PAGE_STACK];
    long end = scroll_to_selection(scroller, calls->list.count, rows_left(canvas));
    for (long i = scroller->first; i < end; i++) {
        grid_cell(&grid, STYLE_PLAIN, "#%ld", i);
        report_place_cells(&grid, &calls->list.items[i]);
        report_source_cell(&canvas->report, &grid, &calls->list.items[i]);
    }
    draw_grid(canvas, &grid, PAGE_STACK);
}

static struct amount amount_at(const struct hot_lines *lines, const char *path, uint64_t line)
{
    struct amount sum = {0};
    VECTOR_FOR_EACH (row, &lines->rows)
        if (row->key.path == path && row->key.number == line)
            amount_add(&sum, row->amount);
    return sum;
}

static void draw_callers(struct canvas *canvas)
{
    struct top_screen *screen = canvas->screen;
    enum state_filter states = top_screen_states(screen);
    CLEANUP(caller_chains_free)
    struct caller_chains chains = caller_chains_rank(screen->profile, states, &screen->opened_line);
    AUTO_FREE char *basis = describe_basis(screen->profile, chains.total, states);
    draw_text(canvas, LOOK_BOLD, "Callers of %s, which has no lines (%s)",
              brief_name(call_label(&screen->opened_line, false)), basis);
    struct grid grid = {"rt"};
    struct scroller *scroller = &screen->scrollers[PAGE_SOURCE];
    long end = scroll_to_selection(scroller, chains.rows.count, rows_left(canvas));
    for (long i = scroller->first; i < end; i++) {
        grid_cell(&grid, STYLE_PLAIN, "%s",
                  percent_format(amount_share(chains.rows.items[i].amount, chains.total)).text);
        grid_cell(&grid, STYLE_PLAIN, "%s", chains.rows.items[i].key);
    }
    draw_grid(canvas, &grid, PAGE_SOURCE);
}

static void draw_source(struct canvas *canvas)
{
    struct top_screen *screen = canvas->screen;
    const struct call *call = &screen->opened_line;
    if (call->site && !call_line_label(call)) {
        draw_callers(canvas);
        return;
    }
    if (!call->site) {
        draw_text(canvas, LOOK_BOLD, "No line is known for %s.", call_label(call, false));
        if (call_is_unsampled(call))
            VECTOR_FOR_EACH (cause, &screen->unsampled.causes)
                draw_text(canvas, LOOK_PLAIN, "%5s  %s",
                          percent_format(amount_share(cause->amount, screen->unsampled.on_cpu)).text,
                          cause->key);
        return;
    }
    const char *path = call_place(call).path;
    const struct source_file *file = source_cache_file(screen->sources, call->site->module, call->location);
    draw_text(canvas, LOOK_BOLD, "Source of %s: %s%s", brief_name(call_label(call, false)), path,
              source_remark(&canvas->report, file));

    struct grid grid = {"rrt"};
    struct scroller *scroller = &screen->scrollers[PAGE_SOURCE];
    long end = scroll_to_selection(scroller, file->lines.count, rows_left(canvas));
    for (long i = scroller->first; i < end; i++) {
        struct amount amount = amount_at(&screen->lines, path, i + 1);
        grid_cell(&grid, STYLE_PLAIN, "%5s",
                  amount.count ? percent_format(amount_share(amount, screen->lines.total)).text : "");
        grid_cell(&grid, STYLE_PLAIN, "%ld", i + 1);
        grid_cell(&grid, STYLE_PLAIN, "%s", file->lines.items[i]);
    }
    draw_grid(canvas, &grid, PAGE_SOURCE);
}

/* Takes a third of the screen at most. */
static void draw_deadlocks(struct canvas *canvas)
{
    int last_row = canvas->row + terminal_rows() / 3;
    VECTOR_FOR_EACH (deadlock, &canvas->screen->profile->deadlocks) {
        AUTO_FREE char *description = describe_deadlock(deadlock);
        if (canvas->row < last_row)
            draw_text(canvas, LOOK_BOLD, "Found a deadlock: %s", description);
        for (size_t i = 0; i < deadlock->members.count && canvas->row < last_row; i++) {
            const struct tally *member = deadlock->members.items[i];
            const struct call *own = call_list_own_call(trace_calls(member->key.trace));
            AUTO_FREE char *title = thread_title(member->key.thread);
            AUTO_FREE char *place = own->site ? describe_line(own) : xstrdup(call_label(own, false));
            AUTO_FREE char *wait = tally_describe_wait(member);
            draw_text(canvas, LOOK_PLAIN, "  %s in %s waits %s", title, place, wait);
        }
        PEERS_FOR_EACH (peer, deadlock->outsiders) {
            AUTO_FREE char *member = peer_describe_member(peer);
            if (canvas->row < last_row)
                draw_text(canvas, LOOK_PLAIN, "  %s", member);
        }
    }
    canvas->row += canvas->screen->profile->deadlocks.count > 0;
}

static void draw_page(struct canvas *canvas)
{
    const struct top_screen *screen = canvas->screen;
    AUTO_FREE char *headline = report_headline(screen->profile);
    draw_text(canvas, LOOK_BOLD, "%s%s", screen->paused ? "[paused] " : "", headline);
    AUTO_FREE char *circumstances = report_circumstances(screen->profile);
    AUTO_FREE char *children = report_busy_children(screen->profile);
    draw_text(canvas, LOOK_PLAIN, "%s", circumstances);
    if (children)
        draw_text(canvas, LOOK_BOLD, "%s", children);
    canvas->row++;
    if (screen->page == PAGE_STACK) {
        draw_stack(canvas);
    } else if (screen->page == PAGE_SOURCE) {
        draw_source(canvas);
    } else {
        canvas->rows_below = shown_waits(screen) ? (int)shown_waits(screen) + 2 : 0;
        draw_deadlocks(canvas);
        draw_threads(canvas);
        draw_lines(canvas);
        draw_waits(canvas);
    }
}

void top_screen_draw(struct top_screen *screen)
{
    static const char *const orders[ORDER_COUNT] = {"CPU", "TID", "name", "faults", "switches"};
    struct canvas canvas = {
        screen, {.profile = screen->profile, .options = screen->options, .sources = screen->sources}};
    terminal_erase();
    if (screen->profile)
        draw_page(&canvas);
    else
        draw_text(&canvas, LOOK_BOLD, screen->paused ? "[paused]" : "Sampling…");

    const char *pause = screen->paused ? "resume" : "pause";
    canvas.row = MAX(terminal_rows() - 1, 1);
    if (screen->page >= PAGE_STACK)
        draw_text(&canvas, LOOK_SELECTED, " q quit  Esc back  Space %s", pause);
    else
        draw_text(&canvas, LOOK_SELECTED, " q quit  Enter open  Tab switch  Space %s  s sort (by %s)", pause,
                  orders[screen->order]);
    terminal_flush();
}
