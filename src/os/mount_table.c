/* Parses a mountinfo file, as proc_pid_mountinfo(5) describes it. */
#include "hstack/os/mount_table.h"

#include "hstack/base/file.h"

#include <fcntl.h>

/* The kernel writes a space, a tab, a newline or a backslash as three octal digits: "\040". */
static void unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        bool is_escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
}

/* NULL after the last field. */
static const char *next_field(char **line)
{
    char *field = strsep(line, " ");
    if (field)
        unescape(field);
    return field;
}

/* A line reads "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE SUPERBLOCK_OPTIONS". */
static bool parse_line(char *line, struct mount_entry *mount)
{
    for (int skipped = 0; skipped < 3; skipped++)
        next_field(&line);
    mount->root = next_field(&line);
    mount->mount_point = next_field(&line);
    for (const char *field; (field = next_field(&line)) && strcmp(field, "-") != 0;)
        continue;
    mount->type = next_field(&line);
    next_field(&line);
    mount->options = next_field(&line);
    return mount->options;
}

struct mount_table mount_table_read(const char *mountinfo_path)
{
    struct mount_table table = {.text = file_read_all(AT_FDCWD, mountinfo_path, SIZE_MAX, NULL)};
    for (char *rest = table.text, *line; (line = strsep(&rest, "\n"));) {
        struct mount_entry mount;
        if (parse_line(line, &mount))
            VECTOR_PUSH(&table.mounts, mount);
    }
    return table;
}

void mount_table_free(struct mount_table *table)
{
    VECTOR_FREE(&table->mounts);
    free(TAKE(table->text));
}
