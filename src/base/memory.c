/* Formats text into a new string. */
#include "hstack/base/memory.h"

#include <stdio.h>

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(strlen(format));
    return text;
}

char *text_format(const char *format, ...)
{
    return FORMATTED(format);
}
