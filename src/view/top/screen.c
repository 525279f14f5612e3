/* Keeps the state of --top, and acts on keys. */
#include "screen.h"

#include "hstack/analysis/figures.h"
#include "terminal.h"

#include <math.h>

struct error *top_screen_open(const struct view_options *options, struct top_screen **out)
{
    struct error *error = terminal_open();
    if (error)
        return error;
    *out = NEW(struct top_screen, .options = options, .sources = source_cache_new(&options->source));
    top_screen_draw(*out);
    return NULL;
}

void top_screen_close(struct top_screen *screen)
{
    terminal_close();
    source_cache_free(screen->sources);
    VECTOR_FREE(&screen->threads);
    free(screen->hottest);
    hot_lines_free(&screen->lines);
    wait_rows_free(&screen->waits);
    unsampled_free(&screen->unsampled);
    free(screen);
}

static double figure_of(const struct top_screen *screen, const struct thread *thread)
{
    struct figures figures = thread_figures(screen->profile, thread);
    double figure = screen->order == BY_FAULTS     ? figures.faults_per_second
                    : screen->order == BY_SWITCHES ? figures.switches_per_second
                                                   : figures.cpu_percent;
    return isnan(figure) ? -1 : figure;
}

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct thread *a = *(const struct thread *const *)left, *b = *(const struct thread *const *)right;
    const struct top_screen *screen = context;
    int result = 0;
    if (screen->order == BY_NAME)
        result = strcmp(a->name, b->name);
    else if (screen->order != BY_TID)
        result = COMPARE(figure_of(screen, b), figure_of(screen, a));
    return result ? result : COMPARE(a->tid, b->tid);
}

static void sort_threads(struct top_screen *screen)
{
    if (screen->threads.count)
        qsort_r(screen->threads.items, screen->threads.count, sizeof *screen->threads.items, compare_threads,
                screen);
    for (size_t i = 0; i < screen->threads.count; i++)
        if (screen->threads.items[i]->tid == screen->selected_tid)
            screen->scrollers[PAGE_THREADS].selected = (long)i;
}

void top_screen_show(struct top_screen *screen, const struct profile *interval)
{
    screen->profile = interval;
    screen->threads.count = 0;
    VECTOR_FOR_EACH (thread, &interval->threads)
        if ((!(*thread)->ended || (*thread)->usage.cpu_ns) && !thread_is_ended_tasks(*thread))
            VECTOR_PUSH(&screen->threads, *thread);
    sort_threads(screen);
    free(screen->hottest);
    screen->hottest = threads_hottest_lines(interval);
    hot_lines_free(&screen->lines);
    screen->lines = hot_lines_rank(interval, top_screen_states(screen), false);
    if (screen->options->states != ON_CPU) {
        wait_rows_free(&screen->waits);
        screen->waits = wait_rows_rank(interval);
        wait_rows_put_unusual_first(&screen->waits, &interval->run);
    }
    unsampled_free(&screen->unsampled);
    screen->unsampled = unsampled_find(interval);
    top_screen_draw(screen);
}

static void remember_selected_thread(struct top_screen *screen)
{
    if (screen->threads.count)
        screen->selected_tid = screen->threads.items[screen->scrollers[PAGE_THREADS].selected]->tid;
}

static void move_selection(struct top_screen *screen, long steps)
{
    struct scroller *scroller = &screen->scrollers[screen->page];
    long wanted = scroller->selected + steps;
    /* The hot lines lie below the threads, and the arrows lead from one to the other. */
    if (screen->page == PAGE_THREADS && steps == 1 && wanted >= scroller->count && screen->lines.rows.count) {
        screen->page = PAGE_LINES;
        screen->scrollers[PAGE_LINES].selected = 0;
    } else if (screen->page == PAGE_LINES && wanted == -1 && steps == -1) {
        screen->page = PAGE_THREADS;
    } else {
        scroller->selected = MAX(MIN(wanted, scroller->count - 1), 0);
    }
    if (screen->page == PAGE_THREADS)
        remember_selected_thread(screen);
}

static void open_selection(struct top_screen *screen)
{
    if (screen->page == PAGE_THREADS && screen->threads.count) {
        remember_selected_thread(screen);
        screen->page = PAGE_STACK;
        screen->scrollers[PAGE_STACK] = (struct scroller){0};
    } else if (screen->page == PAGE_LINES && screen->lines.rows.count) {
        screen->opened_line = screen->lines.rows.items[screen->scrollers[PAGE_LINES].selected].call;
        long line = screen->opened_line.location->line;
        screen->page = PAGE_SOURCE;
        screen->scrollers[PAGE_SOURCE] =
            (struct scroller){.selected = line - 1, .first = line - terminal_rows() / 2};
    }
}

static void act(struct top_screen *screen, int key)
{
    const struct scroller *scroller = &screen->scrollers[screen->page];
    long direction = key == UP || key == PAGE_UP || key == FIRST ? -1 : 1;
    if (key == UP || key == DOWN)
        move_selection(screen, direction);
    else if (key == PAGE_UP || key == PAGE_DOWN)
        move_selection(screen, direction * MAX(scroller->room, 2));
    else if (key == FIRST || key == LAST)
        move_selection(screen, direction * (scroller->count + 2));
    else if (key == OPEN)
        open_selection(screen);
    else if (key == BACK && screen->page >= PAGE_STACK)
        screen->page = screen->page == PAGE_STACK ? PAGE_THREADS : PAGE_LINES;
    else if (key == '\t' && screen->page < PAGE_STACK)
        screen->page = screen->page == PAGE_THREADS ? PAGE_LINES : PAGE_THREADS;
    else if (key == ' ' || key == 'p')
        screen->paused = !screen->paused;
    else if (key == 's') {
        screen->order = (screen->order + 1) % ORDER_COUNT;
        sort_threads(screen);
    }
}

bool top_screen_read_keys(struct top_screen *screen)
{
    for (int key; (key = terminal_key()) != NO_KEY;) {
        if (key == 'q' || key == HUNG_UP)
            return false;
        act(screen, key);
        top_screen_draw(screen);
    }
    return true;
}

bool top_screen_is_paused(const struct top_screen *screen)
{
    return screen->paused;
}
