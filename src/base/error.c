/* Makes, wraps and frees error objects. */
#include "hstack/base/error.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"

#include <errno.h>

struct error *error_new(int code, const char *format, ...)
{
    char *message = FORMATTED(format);
    return NEW(struct error, .code = code, .message = message);
}

struct error *error_from_errno(const char *format, ...)
{
    int code = errno;
    AUTO_FREE char *context = FORMATTED(format);
    return error_new(code, "%s: %s", context, strerror(code));
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO_FREE char *context = FORMATTED(format);
    AUTO_FREE char *cause = error->message;
    error->message = text_format("%s: %s", context, cause);
    return error;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
