/* frames LIBRARY: analyzes the machine code of each function of an Arm library, and compares the result with
 * the compiler's own account, which `readelf --debug-dump=frames-interp` gives on standard input. Runs on any
 * host. The library's code must lie in the file at its own addresses. */
#include "../../../src/arch/aarch64/aarch64.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    unsigned long agreed, differed, unknown;
} rows;

/* From 1; 0 if there is none. */
static size_t find_return_column(char *titles)
{
    size_t column = 1;
    for (char *word = strtok(titles, " \n"); word; word = strtok(NULL, " \n"), column++)
        if (strcmp(word, "ra") == 0)
            return column;
    return 0;
}

/* A row reads "ADDRESS sp+32 c-16 r21 (x21) c-24". */
static void compare(const uint8_t *file, uint64_t start, uint64_t end, char *row, size_t return_column)
{
    char *rule;
    uint64_t address = strtoull(row, &rule, 16);
    if (strncmp(rule, " sp+", 4) != 0 || address >= end)
        return;
    int64_t sp_distance = strtol(rule + 4, NULL, 10), return_distance = 0;
    size_t column = 0;
    for (char *word = strtok(row, " "); word; word = strtok(NULL, " "))
        if (*word != '(' && ++column == return_column && *word == 'c')
            return_distance = -strtol(word + 1, NULL, 10);

    /* For a few instructions the return address is both saved and in its register, so either answer is right.
     */
    struct frame_layout layout;
    if (!aarch64_analyze_frame(file + start, end - start, address - start, &layout) || !layout.sp_known) {
        rows.unknown++;
    } else if (layout.sp_distance == sp_distance &&
               (!return_distance || !layout.return_distance || layout.return_distance == return_distance)) {
        rows.agreed++;
    } else {
        rows.differed++;
        printf("differs at %" PRIx64 "\n", address);
    }
}

int main(int count, char **arguments)
{
    int fd = open(arguments[count - 1], O_RDONLY);
    const uint8_t *file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    uint64_t start = 0, end = 0;
    size_t return_column = 0;
    for (char line[1024]; file != MAP_FAILED && fgets(line, sizeof line, stdin);) {
        char *range = strstr(line, "pc=");
        if (range) {
            start = strtoull(range + 3, &range, 16);
            end = strtoull(range + 2, NULL, 16);
        } else if (strstr(line, " CIE")) {
            start = end = 0;
        } else if (strstr(line, " LOC ")) {
            return_column = find_return_column(line);
        } else {
            compare(file, start, end, line, return_column);
        }
    }
    printf("%lu agreed, %lu differed, %lu unknown\n", rows.agreed, rows.differed, rows.unknown);
}
