/* Seeded randomness for property tests. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A heap copy of the text, with a few bytes changed, dropped or repeated, and perhaps cut short. */
static inline char *mutated_text(const char *text)
{
    static const char awkward[] = " \n\t():-0x9f[]/\\";
    size_t length = strlen(text);
    char *copy = strdup(text);
    for (long edits = 1 + lrand48() % 4; edits > 0 && length; edits--) {
        size_t at = (size_t)lrand48() % length;
        switch (lrand48() % 4) {
        case 0:
            copy[at] = awkward[lrand48() % (long)(sizeof awkward - 1)];
            break;
        case 1:
            copy[at] = (char)(1 + lrand48() % 255);
            break;
        case 2:
            memmove(copy + at, copy + at + 1, length-- - at);
            break;
        default:
            copy[length = at] = '\0';
        }
    }
    /* Exactly its size, so that AddressSanitizer sees any read beyond. */
    char *exact = strdup(copy);
    free(copy);
    return exact;
}
