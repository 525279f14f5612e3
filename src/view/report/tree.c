/* The report's sections for --tree and --callers. */
#include "report.h"

#include "hstack/base/cleanup.h"

enum {
    SHORTEST_FOLD = 8, /* of recursive calls in a row that one line stands for */
    DEEPEST_INDENT = 12,
};

struct level {
    const struct call_node *node;
    char *guides; /* what the lines of its children begin with */
};

struct drawing {
    const struct report *report;
    const struct call_node *nodes;
    size_t count;
    bool bottom_up;
    bool compact; /* the tree is deep, so an only child stands right below its parent */
    bool any_marked;
    struct grid grid;
    VECTOR(struct level) path;
};

static bool has_one_child(const struct drawing *drawing, size_t i)
{
    return drawing->nodes[i].end > i + 1 && drawing->nodes[i + 1].end == drawing->nodes[i].end;
}

/* For each node, the length of the chain of recursive calls that starts there. */
static uint32_t *find_recursion(const struct drawing *drawing)
{
    struct outermost {
        const char *key;
        uint32_t end;
    };
    TABLE(struct outermost) open = {0};
    uint32_t *runs = xcalloc(drawing->count + 1, sizeof *runs);
    for (size_t i = 1; i < drawing->count; i++) {
        const struct call_node *node = &drawing->nodes[i];
        struct outermost *outermost = TABLE_ROW(&open, node->label);
        if (outermost->end <= i)
            outermost->end = node->end;
        else
            runs[i] =
                has_one_child(drawing, i) && amount_share(node->self, drawing->nodes->total) < LEAST_BRANCH;
    }
    for (size_t i = drawing->count; i-- > 0;)
        runs[i] = runs[i] ? runs[i + 1] + 1 : 0;
    TABLE_FREE(&open);
    return runs;
}

static void add_figures(struct drawing *drawing, const struct call_node *node)
{
    const struct call_node *root = drawing->nodes;
    if (drawing->report->options->baseline) {
        drawing->any_marked |=
            report_change_cells(&drawing->grid, node->before, root->before, node->total, root->total);
        return;
    }
    report_share_cell(&drawing->grid, node->total, root->total);
    report_share_cell(&drawing->grid, drawing->bottom_up ? (struct amount){0} : node->self, root->total);
    grid_skip(&drawing->grid, 2);
}

static void add_row(struct drawing *drawing, size_t i, const char *label)
{
    const struct call_node *node = &drawing->nodes[i];
    while (drawing->path.items[drawing->path.count - 1].node->depth >= node->depth)
        free(drawing->path.items[--drawing->path.count].guides);
    struct level parent = drawing->path.items[drawing->path.count - 1];

    bool is_last = node->end == parent.node->end;
    bool is_flush =
        drawing->compact ? has_one_child(drawing, (size_t)(parent.node - drawing->nodes)) : node->depth == 1;
    add_figures(drawing, node);
    grid_cell(&drawing->grid, STYLE_PLAIN, "%s%s%s", parent.guides,
              is_flush  ? ""
              : is_last ? "└─ "
                        : "├─ ",
              label);
    VECTOR_PUSH(&drawing->path, (struct level){node, text_format("%s%s", parent.guides,
                                                                 is_flush  ? ""
                                                                 : is_last ? "   "
                                                                           : "│  ")});
}

static void add_titles(struct drawing *drawing)
{
    static const char *const titles[][5] = {{"TOTAL", "SELF", "", "", "FUNCTION, AND WHAT IT CALLS"},
                                            {"SHARE", "", "", "", "FUNCTION, AND WHAT CALLS IT"}};
    static const char *const changes[] = {"BEFORE", "NOW", "CHANGE", ""};
    for (size_t i = 0; i < ARRAY_SIZE(titles[0]); i++) {
        bool is_change = drawing->report->options->baseline && i < ARRAY_SIZE(changes);
        grid_cell(&drawing->grid, STYLE_FAINT, "%s", is_change ? changes[i] : titles[drawing->bottom_up][i]);
    }
}

static void add_rows(struct drawing *drawing)
{
    AUTO_FREE uint32_t *runs = find_recursion(drawing);
    VECTOR_PUSH(&drawing->path, (struct level){drawing->nodes, xstrdup("")});
    for (size_t i = 1; i < drawing->count; i++) {
        if (runs[i] < SHORTEST_FOLD) {
            const char *label = drawing->nodes[i].label;
            add_row(drawing, i, drawing->report->output.width ? brief_name(label) : label);
            continue;
        }
        AUTO_FREE char *label = text_format("(%u recursive calls)", runs[i]);
        add_row(drawing, i, label);
        i += runs[i] - 1;
    }
    VECTOR_FOR_EACH (level, &drawing->path)
        free(level->guides);
    VECTOR_FREE(&drawing->path);
}

void report_tree(const struct report *report, bool bottom_up)
{
    CLEANUP(call_tree_free) struct call_tree tree = request_tree(report->profile, report->options, bottom_up);
    report_heading(report, bottom_up ? "Callers" : "Call tree", tree.nodes.items->total,
                   report->options->states);
    struct drawing drawing = {report, tree.nodes.items, tree.nodes.count, bottom_up, .grid = {"rrrrl"}};
    VECTOR_FOR_EACH (node, &tree.nodes)
        drawing.compact |= node->depth > DEEPEST_INDENT;
    add_titles(&drawing);
    add_rows(&drawing);
    grid_write(&drawing.grid, &report->output);
    if (report->options->baseline)
        report_change_legend(report, drawing.any_marked);
}
