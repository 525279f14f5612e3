/* Writes messages and the progress line to standard error. */
#include "message.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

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

bool message_error(struct error *error)
{
    bool failed = error;
    if (failed)
        message("%s", error->message);
    error_free(error);
    return failed;
}
