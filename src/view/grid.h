/* Text for a terminal: aligned columns and wrapped lines that fit its width. All text is escaped here. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdio.h>

enum text_style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_RED, STYLE_YELLOW, STYLE_GREEN, STYLE_CYAN };

struct text_output {
    FILE *out;
    unsigned width; /* 0 for no limit */
    bool color;
};

/* Writes one line, and breaks it at spaces if it is too long. */
void text_output_line(const struct text_output *output, unsigned indent, enum text_style style,
                      const char *format, ...) PRINTF_LIKE(4);

struct grid_cell {
    char *text;
    unsigned width;
    enum text_style style;
};

struct grid_note {
    size_t row;
    enum text_style style;
    char *text;
};

struct grid {
    /* One letter for each column. r: right-aligned, never cut. l: left-aligned, cut in the middle if needed.
     * The last may also be t: cut at its end, or w: wrapped to a line of its own. */
    const char *columns;
    bool has_titles; /* the first row; a title with nothing below it is left out */
    VECTOR(struct grid_cell) cells;
    VECTOR(struct grid_note) notes;
};

/* Cells fill the rows from left to right. A column whose cells are all empty takes no room. */
void grid_cell(struct grid *grid, enum text_style style, const char *format, ...) PRINTF_LIKE(3);
void grid_skip(struct grid *grid, size_t cells);

/* An indented line below the row that was completed last. */
void grid_note(struct grid *grid, enum text_style style, const char *format, ...) PRINTF_LIKE(3);

/* Also frees what the grid holds. */
void grid_write(struct grid *grid, const struct text_output *output);
