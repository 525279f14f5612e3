/* Loads ncurses at run time, and wraps the calls that --top uses. */
#include "terminal.h"

#include "hstack/base/library.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define NCURSES_NOMACROS
#include <curses.h>

static struct {
    LIBRARY_FUNCTION(newterm);
    LIBRARY_FUNCTION(delscreen);
    LIBRARY_FUNCTION(endwin);
    LIBRARY_FUNCTION(cbreak);
    LIBRARY_FUNCTION(noecho);
    LIBRARY_FUNCTION(keypad);
    LIBRARY_FUNCTION(nodelay);
    LIBRARY_FUNCTION(set_escdelay);
    LIBRARY_FUNCTION(curs_set);
    LIBRARY_FUNCTION(getmaxx);
    LIBRARY_FUNCTION(getmaxy);
    LIBRARY_FUNCTION(werase);
    LIBRARY_FUNCTION(wmove);
    LIBRARY_FUNCTION(wclrtobot);
    LIBRARY_FUNCTION(waddstr);
    LIBRARY_FUNCTION(mvwchgat);
    LIBRARY_FUNCTION(wrefresh);
    LIBRARY_FUNCTION(wgetch);
    WINDOW **stdscr;
} curses;

static SCREEN *screen;

static struct error *load(void)
{
    const struct library_symbol symbols[] = {
        LIBRARY_SYMBOL(curses, newterm),  LIBRARY_SYMBOL(curses, delscreen),
        LIBRARY_SYMBOL(curses, endwin),   LIBRARY_SYMBOL(curses, cbreak),
        LIBRARY_SYMBOL(curses, noecho),   LIBRARY_SYMBOL(curses, keypad),
        LIBRARY_SYMBOL(curses, nodelay),  LIBRARY_SYMBOL(curses, set_escdelay),
        LIBRARY_SYMBOL(curses, curs_set), LIBRARY_SYMBOL(curses, getmaxx),
        LIBRARY_SYMBOL(curses, getmaxy),  LIBRARY_SYMBOL(curses, werase),
        LIBRARY_SYMBOL(curses, wmove),    LIBRARY_SYMBOL(curses, wclrtobot),
        LIBRARY_SYMBOL(curses, waddstr),  LIBRARY_SYMBOL(curses, mvwchgat),
        LIBRARY_SYMBOL(curses, wrefresh), LIBRARY_SYMBOL(curses, wgetch),
        LIBRARY_SYMBOL(curses, stdscr),
    };
    return library_load("libncursesw.so.6", "libncursesw6", symbols, ARRAY_SIZE(symbols));
}

struct error *terminal_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_new(ENOTTY, "--top needs a terminal. For a pipe or a file, use --threads -I 1s.");
    struct error *error = load();
    if (error)
        return error;
    /* All of hstack's text is UTF-8, whatever the locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    const char *kind = getenv("TERM");
    screen = kind && strcmp(kind, "dumb") != 0 ? curses.newterm(kind, stdout, stdin) : NULL;
    if (!screen)
        return error_new(ENOTTY,
                         "--top cannot drive a terminal of type \"%s\". Set TERM, for example to xterm.",
                         kind ? kind : "");
    curses.cbreak();
    curses.noecho();
    curses.keypad(*curses.stdscr, true);
    curses.nodelay(*curses.stdscr, true);
    curses.set_escdelay(25);
    curses.curs_set(0);
    return NULL;
}

void terminal_close(void)
{
    curses.endwin();
    curses.delscreen(screen);
}

int terminal_rows(void)
{
    return curses.getmaxy(*curses.stdscr);
}

int terminal_columns(void)
{
    return curses.getmaxx(*curses.stdscr);
}

void terminal_erase(void)
{
    curses.werase(*curses.stdscr);
}

void terminal_line(int row, enum look look, const char *text)
{
    static const attr_t looks[] = {
        [LOOK_PLAIN] = A_NORMAL, [LOOK_BOLD] = A_BOLD, [LOOK_SELECTED] = A_REVERSE};
    if (curses.wmove(*curses.stdscr, row, 0) == ERR)
        return;
    curses.waddstr(*curses.stdscr, text);
    curses.mvwchgat(*curses.stdscr, row, 0, -1, looks[look], 0, NULL);
    /* Lines are drawn from the top down, so anything below is overflow from this line. */
    if (curses.wmove(*curses.stdscr, row + 1, 0) != ERR)
        curses.wclrtobot(*curses.stdscr);
}

void terminal_flush(void)
{
    curses.wrefresh(*curses.stdscr);
}

int terminal_key(void)
{
    static const int meanings[][2] = {
        {KEY_UP, UP},          {'k', UP},
        {KEY_DOWN, DOWN},      {'j', DOWN},
        {KEY_PPAGE, PAGE_UP},  {KEY_NPAGE, PAGE_DOWN},
        {KEY_HOME, FIRST},     {KEY_END, LAST},
        {'\n', OPEN},          {KEY_ENTER, OPEN},
        {KEY_RIGHT, OPEN},     {'\033', BACK},
        {KEY_LEFT, BACK},      {KEY_BACKSPACE, BACK},
        {KEY_RESIZE, RESIZED},
    };
    int key = curses.wgetch(*curses.stdscr);
    struct pollfd input = {.fd = STDIN_FILENO};
    if (key == ERR)
        return poll(&input, 1, 0) > 0 ? HUNG_UP : NO_KEY;
    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
        if (meanings[i][0] == key)
            return meanings[i][1];
    return key < UP ? key : 0;
}
