/* --annotate: a function's source, with each line's instructions below it. */
#include "report.h"

#include "hstack/base/cleanup.h"

#include <inttypes.h>

/* Beyond these sizes, only the parts near a sample are shown. */
enum { MOST_INSTRUCTIONS = 200, MOST_LINES = 80, CONTEXT = 2 };

/* A declaration further above its first instruction lies in another file. */
enum { LONGEST_HEAD = 12 };

/* Instructions of a sampled line that are shown on each side of a sampled one, in a long function. */
enum { INSTRUCTION_CONTEXT = 8 };

struct sheet {
    const struct report *report;
    const struct annotation *annotation;
    bool omits_instructions, omits_lines;
    struct grid grid;

    const struct source_file *file;
    uint64_t written; /* the number of its last line that was shown */
};

static void add_amounts(struct sheet *sheet, struct self_and_total amounts)
{
    report_share_cell(&sheet->grid, amounts.self, sheet->annotation->amounts.total);
    report_share_cell(&sheet->grid, amounts.total, sheet->annotation->amounts.total);
}

static void add_remark(struct sheet *sheet, enum ink ink, const char *text)
{
    grid_skip(&sheet->grid, 3);
    grid_cell(&sheet->grid, ink, "%s", text);
}

static void add_source_line(struct sheet *sheet, uint64_t number, struct self_and_total amounts)
{
    const char *text = source_file_line(sheet->file, number);
    if (sheet->written && number > sheet->written + 1 && text)
        add_remark(sheet, INK_FAINT, "…");
    add_amounts(sheet, amounts);
    grid_cell(&sheet->grid, INK_CYAN, "%" PRIu64, number);
    grid_cell(&sheet->grid, amounts.total.count ? INK_BOLD : INK_PLAIN, "%s", text ? text : "");
    sheet->written = number;
}

static void add_plain_lines(struct sheet *sheet, uint64_t first, uint64_t end)
{
    for (uint64_t number = MAX(first, sheet->written + 1); number < MIN(end, sheet->file->lines.count + 1);
         number++)
        add_source_line(sheet, number, (struct self_and_total){0});
}

static bool is_near_sample(const struct annotated_line *line, size_t index)
{
    size_t end = MIN(index + INSTRUCTION_CONTEXT + 1, line->instructions.count);
    for (size_t i = index - MIN(index, INSTRUCTION_CONTEXT); i < end; i++)
        if (line->instructions.items[i].amounts.total.count)
            return true;
    return false;
}

static void add_instructions(struct sheet *sheet, const struct annotated_line *line)
{
    bool skipping = false;
    for (size_t i = 0; i < line->instructions.count; i++) {
        const struct annotated_instruction *instruction = &line->instructions.items[i];
        bool skips = sheet->omits_instructions && !is_near_sample(line, i);
        if (skips && !skipping && line->amounts.total.count)
            add_remark(sheet, INK_FAINT, "          …");
        skipping = skips;
        if (skips)
            continue;
        add_amounts(sheet, instruction->amounts);
        grid_skip(&sheet->grid, 1);
        grid_cell(&sheet->grid, instruction->amounts.total.count ? INK_PLAIN : INK_FAINT, "%14" PRIx64 "%s%s",
                  instruction->address, instruction->text ? ":  " : "",
                  instruction->text ? instruction->text : "");
    }
}

static void begin_file(struct sheet *sheet, const struct annotated_line *line)
{
    sheet->file = source_cache_file(sheet->report->sources, sheet->annotation->key.module, &line->location);
    sheet->written = 0;
    const char *remark = source_remark(sheet->report, sheet->file);
    AUTO_FREE char *title = text_format("%s%s", line->location.file, remark);
    add_remark(sheet, *remark ? INK_YELLOW : INK_CYAN, title);
    uint32_t declared = line->location.function_line;
    if (declared && declared < line->key.line && line->key.line - declared <= LONGEST_HEAD)
        add_plain_lines(sheet, declared, declared + 1);
}

static void add_line(struct sheet *sheet, const struct annotated_line *line,
                     const struct annotated_line *next)
{
    uint64_t number = line->key.line;

    /* Two static functions of one name, or a #line, can leave any distance between lines. */
    bool fills_gap = !sheet->omits_lines && sheet->written && number - sheet->written < MOST_LINES;
    add_plain_lines(sheet, fills_gap ? 1 : number - MIN(number, sheet->omits_lines ? CONTEXT : 0), number);
    add_source_line(sheet, number, line->amounts);
    add_instructions(sheet, line);
    if (sheet->omits_lines)
        add_plain_lines(sheet, number + 1, next ? MIN(number + 1 + CONTEXT, next->key.line) : number + 1);
}

/* The next line of the same file that has samples, if it is near enough to matter. */
static const struct annotated_line *next_to_show(const struct annotation *annotation,
                                                 const struct annotated_line *line)
{
    const struct annotated_line *next = NULL, *end = annotation->lines.items + annotation->lines.count;
    for (const struct annotated_line *later = line + 1; later < end && later->key.path == line->key.path;
         later++) {
        next = later;
        if (later->amounts.total.count || later->key.line > line->key.line + CONTEXT)
            break;
    }
    return next;
}

static void add_lines(struct sheet *sheet)
{
    const char *path = NULL;
    VECTOR_FOR_EACH (line, &sheet->annotation->lines) {
        if (sheet->omits_lines && !line->amounts.total.count)
            continue;
        if (!line->key.path) {
            if (path)
                add_remark(sheet, INK_CYAN, "(no line)");
            add_instructions(sheet, line);
            continue;
        }
        if (line->key.path != path)
            begin_file(sheet, line);
        path = line->key.path;
        add_line(sheet, line, next_to_show(sheet->annotation, line));
    }
}

void report_annotation(const struct report *report, const struct annotation *annotation)
{
    size_t instructions = 0;
    VECTOR_FOR_EACH (line, &annotation->lines)
        instructions += line->instructions.count;
    struct sheet sheet = {
        report, annotation, instructions > MOST_INSTRUCTIONS, annotation->lines.count > MOST_LINES, {"rrrt"}};

    struct amount all = profile_amount(report->profile, report->options->states);
    AUTO_FREE char *title =
        text_format("%s in %s: %s of all", annotation->key.function, module_name(annotation->key.module),
                    percent_format(amount_share(annotation->amounts.total, all)).text);
    report_heading(report, title, all, report->options->states);
    grid_cell(&sheet.grid, INK_FAINT, "SELF");
    grid_cell(&sheet.grid, INK_FAINT, "TOTAL");
    grid_cell(&sheet.grid, INK_FAINT, "LINE");
    grid_cell(&sheet.grid, INK_FAINT, "(shares of the %" PRIu64 " in this function)",
              annotation->amounts.total.count);
    add_lines(&sheet);
    grid_write(&sheet.grid, &report->paper);
    if (annotation->problem)
        paper_line(&report->paper, 2, INK_YELLOW, "%s", annotation->problem);
}
