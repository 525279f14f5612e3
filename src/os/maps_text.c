/* Parses the text of /proc/PID/maps. */
#include "hstack/os/maps_text.h"

#include <sys/sysmacros.h>

/* A number, and the separator after it. */
static bool take_field(char **at, int base, char separator, uint64_t *value)
{
    char *start = *at;
    *value = strtoull(start, at, base);
    return *at != start && (**at == separator ? ++*at != NULL : !**at);
}

static bool parse_line(char *at, struct mapping *mapping)
{
    enum { PERMISSIONS_LENGTH = 5 };
    uint64_t major, minor;
    if (!take_field(&at, 16, '-', &mapping->start) || !take_field(&at, 16, ' ', &mapping->end) ||
        strnlen(at, PERMISSIONS_LENGTH) < PERMISSIONS_LENGTH)
        return false;
    mapping->executable = at[2] == 'x';
    at += PERMISSIONS_LENGTH;
    if (!take_field(&at, 16, ' ', &mapping->offset) || !take_field(&at, 16, ':', &major) ||
        !take_field(&at, 16, ' ', &minor) || !take_field(&at, 10, ' ', &mapping->inode))
        return false;
    mapping->device = makedev((unsigned)major, (unsigned)minor);
    mapping_set_path(mapping, at + strspn(at, " "));
    return true;
}

void maps_parse(char *text, struct maps *maps)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        struct mapping mapping = {0};
        if (parse_line(line, &mapping))
            maps_insert(maps, &mapping);
    }
}
