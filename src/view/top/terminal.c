/* Draws with the control sequences that all of today's terminals share. ncurses would need terminfo and a
 * locale, which a container often lacks. */
#include "terminal.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/base/vector.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

/* The alternate screen, no cursor, and no wrapping; and back. */
static const char enter_screen[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave_screen[] = "\033[m\033[9999H\033[K\033[?7h\033[?25h\033[?1049l";

struct terminal_row {
    char *wanted, *shown; /* with their control sequences; NULL if empty */
};

static struct {
    struct termios original_mode;
    struct sigaction original_suspend, original_resize;
    VECTOR(struct terminal_row) rows;
    int columns;
} terminal;

static volatile sig_atomic_t is_stale;

/* Signal handlers call this too. A terminal that has gone shows as HUNG_UP. */
static void send_text(const char *text)
{
    for (ssize_t sent; *text; text += sent)
        if ((sent = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, text, strlen(text)))) <= 0)
            return;
}

static void enter(void)
{
    struct termios mode = terminal.original_mode;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &mode);
    send_text(enter_screen);
    is_stale = true;
}

static void leave(void)
{
    send_text(leave_screen);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal.original_mode);
}

static void on_suspend(int number)
{
    int saved_errno = errno;
    struct sigaction own;
    leave();
    sigaction(number, &terminal.original_suspend, &own);
    raise(number);
    sigaction(number, &own, NULL);
    enter();
    errno = saved_errno;
}

static void on_resize(int number)
{
    (void)number;
    is_stale = true;
}

static void forget_rows(void)
{
    VECTOR_FOR_EACH (row, &terminal.rows) {
        free(row->wanted);
        free(row->shown);
    }
    VECTOR_FREE(&terminal.rows);
}

/* A serial line has no size. */
static void reset_screen(void)
{
    struct winsize size = {0};
    is_stale = false;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    forget_rows();
    for (int row = size.ws_row ? size.ws_row : 24; row > 0; row--)
        VECTOR_PUSH(&terminal.rows, (struct terminal_row){0});
    terminal.columns = size.ws_col ? size.ws_col : 80;
    send_text("\033[2J");
}

struct error *terminal_open(void)
{
    if (tcgetattr(STDIN_FILENO, &terminal.original_mode) || !isatty(STDOUT_FILENO))
        return error_new(ENOTTY, "--top needs a terminal. For a pipe or a file, use --threads -I 1s.");
    const char *kind = getenv("TERM");
    if (kind && strcmp(kind, "dumb") == 0)
        return error_new(ENOTTY,
                         "--top cannot drive a terminal of type \"dumb\". Set TERM, for example to xterm.");
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize, .sa_flags = SA_RESTART},
              &terminal.original_resize);
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_suspend, .sa_flags = SA_RESTART | SA_NODEFER},
              &terminal.original_suspend);
    enter();
    reset_screen();
    return NULL;
}

void terminal_close(void)
{
    sigaction(SIGWINCH, &terminal.original_resize, NULL);
    sigaction(SIGTSTP, &terminal.original_suspend, NULL);
    leave();
    forget_rows();
}

int terminal_rows(void)
{
    return (int)terminal.rows.count;
}

int terminal_columns(void)
{
    return terminal.columns;
}

void terminal_erase(void)
{
    VECTOR_FOR_EACH (row, &terminal.rows)
        free(TAKE(row->wanted));
}

void terminal_line(int row, enum look look, const char *text)
{
    static const char *const codes[] = {[LOOK_PLAIN] = "0", [LOOK_BOLD] = "1", [LOOK_SELECTED] = "7"};
    if (row < 0 || row >= terminal_rows())
        return;
    AUTO_FREE char *fitting = xstrndup(text, (size_t)(text_fitting_end(text, terminal.columns) - text));
    int padding = look == LOOK_SELECTED ? terminal.columns - (int)text_width(fitting) : 0;
    free(terminal.rows.items[row].wanted);
    terminal.rows.items[row].wanted = text_format("\033[%sm%s%*s\033[m", codes[look], fitting, padding, "");
}

void terminal_flush(void)
{
    AUTO_FREE char *changes = NULL;
    size_t length;
    FILE *out = text_stream(&changes, &length);
    VECTOR_FOR_EACH (row, &terminal.rows) {
        const char *wanted = row->wanted ? row->wanted : "";
        if (strcmp(wanted, row->shown ? row->shown : "") == 0)
            continue;
        fprintf(out, "\033[%tdH\033[K%s", row - terminal.rows.items + 1, wanted);
        free(row->shown);
        row->shown = xstrdup(wanted);
    }
    fclose(out);
    send_text(changes);
}

int terminal_key(void)
{
    if (!is_stale)
        return keyboard_read(STDIN_FILENO);
    reset_screen();
    return RESIZED;
}
