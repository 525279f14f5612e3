/* Writes messages and the progress line to standard error. */
#include "message.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <poll.h>

static bool shows_progress;

void message_clear_progress(void)
{
    if (shows_progress)
        fputs("\r\033[K", stderr);
    shows_progress = false;
}

void message_progress(const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    fprintf(stderr, "\r%s\033[K", text);
    shows_progress = true;
}

void message(const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    AUTO_FREE char *escaped = text_escape(text);
    message_clear_progress();
    fprintf(stderr, "hstack: %s\n", escaped);
}

/* As after `| head`, which has all that it wants. */
static bool is_from_closed_output(const struct error *error)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return error->code == EPIPE && poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}

bool message_error(struct error *error)
{
    bool failed = error;
    if (failed && !is_from_closed_output(error))
        message("%s", error->message);
    error_free(error);
    return failed;
}
