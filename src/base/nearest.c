/* Ranks names by their edit distance from a mistyped one. */
#include "hstack/base/nearest.h"

#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <ctype.h>
#include <stdint.h>

enum { LONGEST_COMPARED = 128, SHORTEST_PART = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Swapping two adjacent letters is one edit. Only the last three rows of the table are kept. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* SIZE_MAX for a name that is not near. Names that merely contain the wanted one rank after misspellings. */
static size_t distance_to(const char *wanted, const char *name)
{
    size_t wanted_length = strlen(wanted), length = strlen(name);
    size_t allowed = 1 + wanted_length / 4;
    size_t longer = MAX(length, wanted_length), extra = longer - MIN(length, wanted_length);
    if (extra <= allowed && longer <= LONGEST_COMPARED) {
        size_t distance = edit_distance(wanted, wanted_length, name, length);
        if (distance <= allowed)
            return distance;
    }
    return wanted_length >= SHORTEST_PART && strcasestr(name, wanted) ? allowed + extra : SIZE_MAX;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance = distance_to(nearest->wanted, name), place = 0;
    for (; place < nearest->count && nearest->best[place].distance <= distance; place++)
        if (strcmp(nearest->best[place].name, name) == 0)
            return;
    if (distance == SIZE_MAX || place == NEAREST_COUNT)
        return;
    nearest->count = MIN(nearest->count + 1, NEAREST_COUNT);
    for (size_t i = nearest->count - 1; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    nearest->best[place].name = text_intern(name);
    nearest->best[place].distance = distance;
}

char *nearest_list(const struct nearest *nearest)
{
    char *list = NULL;
    for (size_t i = 0; i < nearest->count; i++) {
        const char *separator = i == 0 ? "" : i + 1 < nearest->count ? ", " : " or ";
        list = reconcat(list, list ? list : "", separator, nearest->best[i].name, NULL);
    }
    return list;
}
