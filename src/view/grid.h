/* Text for a terminal: aligned columns and wrapped lines that fit its width. All text is escaped here. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdio.h>

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_RED, INK_YELLOW, INK_GREEN, INK_CYAN };

struct paper {
    FILE *out;
    unsigned width; /* 0 for no limit */
    bool color;
};

/* Writes one line, and breaks it at spaces if it is too long. */
void paper_line(const struct paper *paper, unsigned indent, enum ink ink, const char *format, ...)
    PRINTF_LIKE(4);

struct grid_cell {
    char *text;
    unsigned width;
    enum ink ink;
};

struct grid_aside {
    size_t row;
    enum ink ink;
    char *text;
};

struct grid {
    /* A letter for each column. r: to the right, never cut. l: to the left, cut in the middle where room is
     * short. The last may also be t: cut at its end, or w: moved to a line of its own instead. */
    const char *columns;
    bool has_titles; /* the first row; a title with nothing below it is left out */
    VECTOR(struct grid_cell) cells;
    VECTOR(struct grid_aside) asides;
};

/* Cells fill the rows from left to right. A column whose cells are all empty takes no room. */
void grid_cell(struct grid *grid, enum ink ink, const char *format, ...) PRINTF_LIKE(3);
void grid_skip(struct grid *grid, size_t cells);

/* An indented line below the row that was completed last. */
void grid_aside(struct grid *grid, enum ink ink, const char *format, ...) PRINTF_LIKE(3);

/* Also frees what the grid holds. */
void grid_write(struct grid *grid, const struct paper *paper);
