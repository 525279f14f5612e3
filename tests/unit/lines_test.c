/* hstack's own decoder of line programs, against libdw's, at every row of real programs. */
#include "../../src/dwarf/lines.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "sample_image.h"

#include <dwarf.h>

struct row {
    Dwarf_Addr address;
    const char *path;
    int line;
    bool is_statement, ends_sequence;
};

static struct row row_at(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Line *line = dwarf_onesrcline(lines, index);
    struct row row = {.path = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineaddr(line, &row.address);
    dwarf_lineno(line, &row.line);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineendsequence(line, &row.ends_sequence);
    return row;
}

static void check_row(struct unit_index *units, struct row wanted, uint64_t address)
{
    struct dwarf_unit *unit = unit_index_find(units, address);
    struct location found = {0};
    if (!unit) /* padding between functions */
        return;
    unit_find_line(unit, address, &found);
    assert_int_equal(found.line, wanted.line);
    assert_string_equal(basename(found.path), basename(wanted.path));
}

/* libdw sorts its rows by address. gdb takes the last statement at an address, or else the last row. */
static size_t check_unit(struct unit_index *units, Dwarf_Die *root)
{
    Dwarf_Lines *lines;
    size_t count, checked = 0;
    if (dwarf_getsrclines(root, &lines, &count))
        return 0;
    struct row best = {0};
    for (size_t i = 0; i + 1 < count; i++) {
        struct row row = row_at(lines, i), next = row_at(lines, i + 1);
        if (row.ends_sequence)
            best = (struct row){0};
        else if (row.line && (row.is_statement || !best.is_statement || row.address != best.address))
            best = row;
        if (!best.line || next.address == row.address || dwarf_haspc(root, row.address) != 1)
            continue;
        check_row(units, best, row.address);
        check_row(units, best, next.address - 1);
        checked++;
    }
    return checked;
}

static struct image *find_nothing(const struct image *image, const struct image *owner)
{
    (void)image, (void)owner;
    return NULL;
}

static void agrees_with_libdw(void **state)
{
    static const struct dwarf_file_finder finder = {find_nothing};
    AUTO_FREE char *command =
        text_format("%s -g -w -D_GNU_SOURCE -pthread tests/bench/stall.c -o $OUT", (const char *)*state);
    size_t size, checked = 0;
    AUTO_FREE char *bytes = build(command, &size);
    struct image *image = image_of(bytes, size);
    struct dwarf_file *file = dwarf_file_open(image, NULL);
    struct unit_index *units = unit_index_new(image, image, file, &finder);

    Dwarf *dwarf = dwarf_begin(image->fd, DWARF_C_READ);
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        checked += check_unit(units, &root);
    assert_true(checked > 100);

    dwarf_end(dwarf);
    unit_index_free(units);
    dwarf_file_close(file);
    image_close(image);
}

#define BUILT_WITH(compiler) \
    { \
        compiler, agrees_with_libdw, .initial_state = (compiler) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT_WITH("gcc -O0 -gdwarf-2"),
        BUILT_WITH("gcc -O2 -gdwarf-4 -ffunction-sections"),
        BUILT_WITH("gcc -O3 -gdwarf-5 -flto -gz"),
        BUILT_WITH("clang -O2 -gdwarf-5 -gdwarf64"),
    };
    return cmocka_run_group_tests_name("lines", tests, NULL, NULL);
}
