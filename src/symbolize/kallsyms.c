/* Reads kallsyms, which has a line "ADDRESS TYPE NAME [MODULE]" for each symbol. */
#include "hstack/symbolize/kallsyms.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/elf/range_table.h"
#include "symbol_file.h"

#include <fcntl.h>

enum { LARGEST_FUNCTION = 1 << 18 };

struct kallsyms {
    int fd; /* -1 once it has been read */
    int64_t shift;
    char *text; /* the names point into this */
    struct range_table table;
};

void kallsyms_free(struct kallsyms *symbols)
{
    if (!symbols)
        return;
    range_table_clear(&symbols->table);
    guard_close(&symbols->fd);
    free(symbols->text);
    free(symbols);
}

void kallsyms_use_file(struct module *kernel, int fd, int64_t shift)
{
    kallsyms_free(kernel->kallsyms);
    kernel->kallsyms = NEW(struct kallsyms, .fd = fd, .shift = shift, .table.compare = range_compare_symbols);
}

/* A symbol that is not a function gets no name: it serves only to end the function before it. */
static range_list parse(char *text, size_t length, int64_t shift)
{
    range_list list = {0};
    for (char *at = text; at < text + length;) {
        char *line = symbol_file_line(&at, text + length);
        uint64_t address;
        if (!symbol_file_number(&line, &address) || address == 0 || !line[0] || line[1] != ' ')
            continue;
        line[2 + strcspn(line + 2, " \t")] = '\0';
        bool is_code = strchr("tTwW", line[0]) && line[2] && strcmp(line + 2, "_etext");
        VECTOR_PUSH(&list, (struct range){address + shift, .name = is_code ? line + 2 : NULL});
    }
    return list;
}

/* The file gives no sizes, so a function ends where the next symbol starts. */
static void read_file(struct kallsyms *symbols)
{
    size_t length;
    symbols->text = file_read_rest(symbols->fd, LARGEST_SYMBOL_FILE, &length);
    close(take_fd(&symbols->fd));
    if (!symbols->text)
        return;
    range_list list = parse(symbols->text, length, symbols->shift);
    VECTOR_SORT(&list, range_compare_starts);
    uint64_t next = UINT64_MAX;
    for (size_t i = list.count; i-- > 0;) {
        struct range symbol = list.items[i];
        symbol.end = symbol.start + MIN(next - symbol.start, LARGEST_FUNCTION);
        if (symbol.name)
            range_table_add(&symbols->table, symbol);
        if (i > 0 && list.items[i - 1].start != symbol.start)
            next = symbol.start;
    }
    VECTOR_FREE(&list);
}

const char *kallsyms_find(struct module *kernel, uint64_t address, uint64_t *start)
{
    if (!kernel->kallsyms)
        kallsyms_use_file(kernel, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC), 0);
    struct kallsyms *symbols = kernel->kallsyms;
    if (symbols->fd >= 0) {
        read_file(symbols);
        if (symbols->table.ranges.count == 0)
            module_report(kernel,
                          "kallsyms shows no addresses. Run with sudo, or lower kernel.kptr_restrict.");
    }
    return range_table_find_name(&symbols->table, address, start);
}
