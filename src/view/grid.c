/* Truncates and writes columns of text. */
#include "grid.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <stdint.h>

enum {
    GAP = 2,
    NOTE_INDENT = 10,
    NARROWEST = 6,
    SHORT_TAIL = 18,
    WIDEST_PADDING = 48, /* one long C++ name must not push every row apart */
    LONGEST_TAIL = 200,  /* generated source may be one line of a megabyte */
};

static void write_styled(const struct text_output *output, enum text_style style, const char *text,
                         size_t length)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",    [STYLE_FAINT] = "2",  [STYLE_RED] = "1;31",
                                        [STYLE_YELLOW] = "33", [STYLE_GREEN] = "32", [STYLE_CYAN] = "36"};
    if (output->color && codes[style])
        fprintf(output->out, "\033[%sm%.*s\033[0m", codes[style], (int)length, text);
    else
        fwrite(text, 1, length, output->out);
}

/* At the last space that fits, or else within the word. */
static const char *line_end(const char *text, unsigned room)
{
    const char *end = text_fitting_end(text, room);
    const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : end;
    return space && space > text ? space : end;
}

void text_output_line(const struct text_output *output, unsigned indent, enum text_style style,
                      const char *format, ...)
{
    AUTO_FREE char *raw = FORMATTED(format);
    AUTO_FREE char *escaped = text_escape(raw);
    for (const char *text = escaped; *text;) {
        unsigned margin = text == escaped ? indent : indent + GAP;
        const char *end =
            line_end(text, output->width ? MAX(output->width, margin + NARROWEST) - margin : UINT_MAX);
        fprintf(output->out, "%*s", (int)margin, "");
        write_styled(output, style, text, (size_t)(end - text));
        fputc('\n', output->out);
        text = end + strspn(end, " ");
    }
}

void grid_cell(struct grid *grid, enum text_style style, const char *format, ...)
{
    AUTO_FREE char *raw = FORMATTED(format);
    char *text = text_escape(raw);
    VECTOR_PUSH(&grid->cells, (struct grid_cell){text, text_width(text), style});
}

void grid_skip(struct grid *grid, size_t cells)
{
    while (cells--)
        VECTOR_PUSH(&grid->cells, (struct grid_cell){0});
}

void grid_note(struct grid *grid, enum text_style style, const char *format, ...)
{
    char *text = FORMATTED(format);
    VECTOR_PUSH(&grid->notes, (struct grid_note){grid->cells.count / strlen(grid->columns) - 1, style, text});
}

static void cut(struct grid_cell *cell, unsigned room, bool at_end)
{
    if (cell->width <= room)
        return;
    unsigned tail_room = at_end ? 0 : room / 2;
    const char *head_end = text_fitting_end(cell->text, room - 1 - tail_room), *tail = head_end;
    for (unsigned rest = text_width(tail); *tail && (rest > tail_room || at_end);)
        rest -= text_next_letter(&tail);
    AUTO_FREE char *whole = cell->text;
    cell->text = text_format("%.*s…%s", (int)(head_end - whole), whole, tail);
    cell->width = text_width(cell->text);
}

/* The column with the highest result is narrowed next. Text that can wrap goes first, then trailing text down
 * to SHORT_TAIL, then names and lines. */
static unsigned spare_room(char kind, unsigned width)
{
    if (kind == 'r' || width <= NARROWEST)
        return 0;
    if (kind == 'l')
        return width;
    if (width <= SHORT_TAIL)
        return width / 2;
    return kind == 'w' ? UINT_MAX : 2 * width;
}

static size_t column_to_narrow(const char *columns, const unsigned *widths)
{
    size_t chosen = SIZE_MAX;
    unsigned most = 0;
    for (size_t i = 0; columns[i]; i++) {
        if (spare_room(columns[i], widths[i]) > most) {
            most = spare_room(columns[i], widths[i]);
            chosen = i;
        }
    }
    return chosen;
}

static void measure(const struct grid *grid, unsigned output_width, unsigned *widths)
{
    size_t count = strlen(grid->columns);
    for (size_t i = grid->cells.count; i-- > 0;)
        if (!grid->has_titles || i >= count || widths[i])
            widths[i % count] = MAX(widths[i % count], grid->cells.items[i].width);
    unsigned total = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned most = !output_width && grid->columns[i] == 'l' ? WIDEST_PADDING : LONGEST_TAIL;
        widths[i] = MIN(widths[i], most);
        total += widths[i] ? GAP + widths[i] : 0;
    }
    for (size_t i;
         output_width && total > output_width && (i = column_to_narrow(grid->columns, widths)) < count;
         total--)
        widths[i]--;
}

static void write_row(const struct text_output *output, const char *columns, struct grid_cell *cells,
                      const unsigned *widths)
{
    unsigned written = 0, start = 0;
    for (size_t i = 0; columns[i]; start += widths[i] ? GAP + widths[i] : 0, i++) {
        struct grid_cell *cell = &cells[i];
        if (!cell->width || !widths[i])
            continue;
        if (columns[i] == 'w' && output->width && start + GAP + cell->width > output->width) {
            fputc('\n', output->out);
            text_output_line(output, NOTE_INDENT, cell->style, "%s", cell->text);
            return;
        }
        if (columns[i] == 't' || (columns[i] == 'l' && output->width))
            cut(cell, widths[i], columns[i] == 't');
        unsigned at = MAX(written, start + (columns[i] == 'r' ? widths[i] - cell->width : 0)) + GAP;
        fprintf(output->out, "%*s", (int)(at - written), "");
        write_styled(output, cell->style, cell->text, strlen(cell->text));
        written = at + cell->width;
    }
    fputc('\n', output->out);
}

void grid_write(struct grid *grid, const struct text_output *output)
{
    AUTO_FREE unsigned *widths = xcalloc(strlen(grid->columns), sizeof *widths);
    measure(grid, output->width, widths);
    size_t count = strlen(grid->columns), next_note = 0;
    size_t rows = grid->has_titles && grid->cells.count == count ? 0 : grid->cells.count / count;
    for (size_t row = 0; row < rows; row++) {
        write_row(output, grid->columns, &grid->cells.items[row * count], widths);
        for (; next_note < grid->notes.count && grid->notes.items[next_note].row == row; next_note++) {
            const struct grid_note *note = &grid->notes.items[next_note];
            text_output_line(output, NOTE_INDENT, note->style, "%s", note->text);
        }
    }
    VECTOR_FOR_EACH (cell, &grid->cells)
        free(cell->text);
    VECTOR_FOR_EACH (note, &grid->notes)
        free(note->text);
    VECTOR_FREE(&grid->cells);
    VECTOR_FREE(&grid->notes);
}
