/* --annotate: a function's source, with each line's instructions below it. */
#include "report.h"

#include "hstack/base/cleanup.h"

#include <inttypes.h>

/* Beyond these sizes, only the parts near a sample are shown. */
enum { MOST_INSTRUCTIONS = 200, MOST_LINES = 80, CONTEXT = 2 };

/* A declaration more than this many lines above the function's first line is taken to be in another file. */
enum { LONGEST_HEAD = 12 };

/* Instructions of a sampled line that are shown on each side of a sampled one, in a long function. */
enum { INSTRUCTION_CONTEXT = 8 };

struct annotation_layout {
    const struct report *report;
    const struct annotation *annotation;
    bool omits_instructions, omits_lines;
    struct grid grid;

    const struct source_file *file;
    uint64_t written; /* the number of its last line that was shown */
};

static void add_amounts(struct annotation_layout *layout, struct self_and_total amounts)
{
    report_share_cell(&layout->grid, amounts.self, layout->annotation->amounts.total);
    report_share_cell(&layout->grid, amounts.total, layout->annotation->amounts.total);
}

static void add_remark(struct annotation_layout *layout, enum text_style style, const char *text)
{
    grid_skip(&layout->grid, 3);
    grid_cell(&layout->grid, style, "%s", text);
}

static void add_source_line(struct annotation_layout *layout, uint64_t number, struct self_and_total amounts)
{
    const char *text = source_file_line(layout->file, number);
    if (layout->written && number > layout->written + 1 && text)
        add_remark(layout, STYLE_FAINT, "…");
    add_amounts(layout, amounts);
    grid_cell(&layout->grid, STYLE_CYAN, "%" PRIu64, number);
    grid_cell(&layout->grid, amounts.total.count ? STYLE_BOLD : STYLE_PLAIN, "%s", text ? text : "");
    layout->written = number;
}

static void add_plain_lines(struct annotation_layout *layout, uint64_t first, uint64_t end)
{
    for (uint64_t number = MAX(first, layout->written + 1); number < MIN(end, layout->file->lines.count + 1);
         number++)
        add_source_line(layout, number, (struct self_and_total){0});
}

static bool is_near_sample(const struct annotated_line *line, size_t index)
{
    size_t end = MIN(index + INSTRUCTION_CONTEXT + 1, line->instructions.count);
    for (size_t i = index - MIN(index, INSTRUCTION_CONTEXT); i < end; i++)
        if (line->instructions.items[i].amounts.total.count)
            return true;
    return false;
}

static void add_instructions(struct annotation_layout *layout, const struct annotated_line *line)
{
    /* The sites of another language's lines have no addresses. */
    if (line->key.path && layout->annotation->key.module->kind == MODULE_RUNTIME)
        return;
    bool skipping = false;
    for (size_t i = 0; i < line->instructions.count; i++) {
        const struct annotated_instruction *instruction = &line->instructions.items[i];
        bool skips = layout->omits_instructions && !is_near_sample(line, i);
        if (skips && !skipping && line->amounts.total.count)
            add_remark(layout, STYLE_FAINT, "          …");
        skipping = skips;
        if (skips)
            continue;
        add_amounts(layout, instruction->amounts);
        grid_skip(&layout->grid, 1);
        grid_cell(&layout->grid, instruction->amounts.total.count ? STYLE_PLAIN : STYLE_FAINT,
                  "%14" PRIx64 "%s%s", instruction->address, instruction->text ? ":  " : "",
                  instruction->text ? instruction->text : "");
    }
}

static void begin_file(struct annotation_layout *layout, const struct annotated_line *line)
{
    layout->file =
        source_cache_file(layout->report->sources, layout->annotation->key.module, &line->location);
    layout->written = 0;
    const char *remark = source_remark(layout->report, layout->file);
    AUTO_FREE char *title = text_format("%s%s", line->location.file, remark);
    add_remark(layout, *remark ? STYLE_YELLOW : STYLE_CYAN, title);
    uint32_t declared = line->location.function_line;
    if (declared && declared < line->key.line && line->key.line - declared <= LONGEST_HEAD)
        add_plain_lines(layout, declared, declared + 1);
}

static void add_line(struct annotation_layout *layout, const struct annotated_line *line,
                     const struct annotated_line *next)
{
    uint64_t number = line->key.line;

    /* Two static functions of one name, or a #line, can leave any distance between lines. */
    bool fills_gap = !layout->omits_lines && layout->written && number - layout->written < MOST_LINES;
    add_plain_lines(layout, fills_gap ? 1 : number - MIN(number, layout->omits_lines ? CONTEXT : 0), number);
    add_source_line(layout, number, line->amounts);
    add_instructions(layout, line);
    if (layout->omits_lines)
        add_plain_lines(layout, number + 1, next ? MIN(number + 1 + CONTEXT, next->key.line) : number + 1);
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

static void add_lines(struct annotation_layout *layout)
{
    const char *path = NULL;
    VECTOR_FOR_EACH (line, &layout->annotation->lines) {
        if (layout->omits_lines && !line->amounts.total.count)
            continue;
        if (!line->key.path) {
            if (path)
                add_remark(layout, STYLE_CYAN, "(no line)");
            add_instructions(layout, line);
            continue;
        }
        if (line->key.path != path)
            begin_file(layout, line);
        path = line->key.path;
        add_line(layout, line, next_to_show(layout->annotation, line));
    }
}

void report_annotation(const struct report *report, const struct annotation *annotation)
{
    size_t instructions = 0;
    VECTOR_FOR_EACH (line, &annotation->lines)
        instructions += line->instructions.count;
    struct annotation_layout layout = {
        report, annotation, instructions > MOST_INSTRUCTIONS, annotation->lines.count > MOST_LINES, {"rrrt"}};

    struct amount all = profile_amount(report->profile, report->options->states);
    AUTO_FREE char *title =
        text_format("%s in %s: %s of all", annotation->key.function, module_name(annotation->key.module),
                    percent_format(amount_share(annotation->amounts.total, all)).text);
    report_heading(report, title, all, report->options->states);
    grid_cell(&layout.grid, STYLE_FAINT, "SELF");
    grid_cell(&layout.grid, STYLE_FAINT, "TOTAL");
    grid_cell(&layout.grid, STYLE_FAINT, "LINE");
    grid_cell(&layout.grid, STYLE_FAINT, "(shares of the %" PRIu64 " in this function)",
              annotation->amounts.total.count);
    add_lines(&layout);
    grid_write(&layout.grid, &report->output);
    if (annotation->problem)
        text_output_line(&report->output, 2, STYLE_YELLOW, "%s", annotation->problem);
}
