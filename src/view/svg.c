/* A flame graph alone. It has no script, so that it reads the same wherever it is shown as an image. */
#include "hstack/analysis/call_tree.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "request.h"

#include <inttypes.h>
#include <math.h>

enum { WIDTH = 1200, MARGIN = 16, GRAPH_WIDTH = WIDTH - 2 * MARGIN, HEADER = 66, ROW = 19, PADDING = 4 };
enum { TITLE_LETTERS = 100, LEAST_LETTERS = 3 };

static const double letter_width = 7.25; /* of the widest usual monospace font, at 12 pixels */
static const double least_width = 1;

/* A box's class is its kind and a shade. */
enum { SHADES = 4 };
static const char style[] =
    "text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans "
    "Mono',monospace;fill:#241608;pointer-events:none}\n"
    ".title,.facts{font-family:system-ui,'Segoe UI',Helvetica,Arial,'DejaVu Sans',sans-serif}\n"
    ".title{font-size:17px;font-weight:600}.facts{fill:#6b665e}g:hover rect{stroke:#241608}\n"
    ".hot0{fill:#f9987a}.hot1{fill:#f9a772}.hot2{fill:#f8b968}.hot3{fill:#f8c95e}\n"
    ".cold0{fill:#8fd0f8}.cold1{fill:#88c3f7}.cold2{fill:#8fbaf7}.cold3{fill:#a0c8f0}\n"
    ".system0{fill:#e9cfc4}.system1{fill:#ead5c6}.system2{fill:#eadac4}.system3{fill:#e9dec2}\n"
    ".grown0{fill:#fbd0cc}.grown1{fill:#f9b0aa}.grown2{fill:#f68e86}.grown3{fill:#f36c62}\n"
    ".shrunk0{fill:#cce1fb}.shrunk1{fill:#a9cdf9}.shrunk2{fill:#86b9f6}.shrunk3{fill:#62a5f3}\n"
    ".plain0{fill:#e2dfda}\n";

struct graph {
    FILE *out;
    const struct profile *profile;
    const struct view_options *options;
    const struct call_node *root;
    int bottom; /* of the root's row */
};

/* Cuts the text to `limit` letters. CJK characters and emoji count as two. */
static void write_xml_text(FILE *out, const char *raw, size_t limit)
{
    AUTO_FREE char *text = text_escape(raw);
    size_t letters = 0, cut = 0, end = 0;
    for (; text[end] && letters <= limit; end++) {
        unsigned char byte = text[end];
        if ((byte & 0xc0) == 0x80)
            continue;
        if (letters < limit)
            cut = end;
        letters += byte >= 0xe3 ? 2 : 1;
    }
    for (size_t i = 0; i < (letters > limit ? cut : end); i++) {
        if (strchr("<>&", text[i]))
            fputs(text[i] == '<' ? "&lt;" : text[i] == '>' ? "&gt;" : "&amp;", out);
        else
            fputc(text[i], out);
    }
    if (letters > limit)
        fputs("…", out);
}

static void write_amount(const struct graph *graph, struct amount amount)
{
    const struct run_facts *run = &graph->profile->run;
    fprintf(graph->out, "%" PRIu64 " %s%s", amount.count, count_noun(run), plural(amount.count));
    if (run->sampled_event) {
        AUTO_FREE char *weight = event_weight_describe(run->sampled_event, amount.weight);
        fputs(", ", graph->out);
        write_xml_text(graph->out, weight, TITLE_LETTERS);
    }
}

static struct change node_change(const struct graph *graph, const struct call_node *node)
{
    return amount_change(node->before, graph->root->before, node->total, graph->root->total);
}

/* A function has the same shade wherever it appears, and on each of its lines. */
static unsigned name_shade(const char *label)
{
    return xcrc32((const unsigned char *)label, (int)strcspn(label, " "), 0) % SHADES;
}

static void write_class(const struct graph *graph, const struct call_node *node)
{
    const char *kind = "plain";
    unsigned shade = 0;
    struct change change = node_change(graph, node);
    if (graph->options->baseline && change.is_real) {
        kind = change.points > 0 ? "grown" : "shrunk";
        shade = MIN((unsigned)sqrt(fabs(change.points) / 3), SHADES - 1);
    } else if (!graph->options->baseline && node->label && node->module) {
        kind = node->module->is_system ? "system" : graph->options->states == OFF_CPU ? "cold" : "hot";
        shade = name_shade(node->label);
    }
    fprintf(graph->out, " class=\"%s%u\"", kind, shade);
}

static void write_tooltip(const struct graph *graph, const struct call_node *node, const char *label)
{
    fputs("<title>", graph->out);
    write_xml_text(graph->out, label, SIZE_MAX);
    fprintf(graph->out, ": %.1f%% (", amount_share(node->total, graph->root->total));
    write_amount(graph, node->total);
    fputc(')', graph->out);
    if (graph->options->baseline && node->depth) {
        struct change change = node_change(graph, node);
        fprintf(graph->out, ", was %.1f%%: ", amount_share(node->before, graph->root->before));
        fprintf(graph->out, change.is_real ? "%+.1f points" : "within the sampling error", change.points);
    }
    fputs("</title>", graph->out);
}

static void write_box(const struct graph *graph, const struct call_node *node, double x, double width)
{
    FILE *out = graph->out;
    const char *label = node->label ? node->label : "all";
    int y = graph->bottom - (int)(node->depth + 1) * ROW;
    fputs("<g>", out);
    write_tooltip(graph, node, label);
    fprintf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\"", x, y,
            width > 3 ? width - 1 : width, ROW - 1);
    write_class(graph, node);
    fputs("/>", out);

    double room = (width - 2 * PADDING) / letter_width;
    if (room >= LEAST_LETTERS) {
        fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + PADDING, y + 13);
        write_xml_text(out, label, (size_t)room);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static double node_width(const struct call_tree *tree, const struct call_node *node)
{
    return GRAPH_WIDTH * amount_share(node->total, tree->nodes.items->total) / 100;
}

static void write_boxes(const struct graph *graph, const struct call_tree *tree)
{
    /* Where the next box of each row begins. */
    AUTO_FREE double *edges = xcalloc(tree->nodes.count + 1, sizeof *edges);
    VECTOR_FOR_EACH (node, &tree->nodes) {
        double x = edges[node->depth + 1] = edges[node->depth], width = node_width(tree, node);
        edges[node->depth] += width;
        if (width >= least_width)
            write_box(graph, node, MARGIN + x, width);
    }
}

static void write_title(FILE *out, const struct profile *profile)
{
    if (profile->processes.count == 0)
        fputs("Empty profile", out);
    else
        write_xml_text(out, profile->processes.items[0]->name, TITLE_LETTERS);
    if (profile->processes.count > 1)
        fprintf(out, " and %zu more", profile->processes.count - 1);
}

static void write_header(const struct graph *graph)
{
    static const char *const states[] = {
        [ALL_STATES] = "on and off CPU", [ON_CPU] = "on CPU", [OFF_CPU] = "off CPU"};
    FILE *out = graph->out;
    const struct run_facts *run = &graph->profile->run;
    fprintf(out, "<text class=\"title\" x=\"%d\" y=\"31\">", MARGIN);
    write_title(out, graph->profile);
    fprintf(out, "</text>\n<text class=\"facts\" x=\"%d\" y=\"51\">", MARGIN);
    write_amount(graph, graph->root->total);
    if (!run->single && run->duration)
        fprintf(out, " in %s", duration_format(run->duration).text);
    if (!run->sampled_event)
        fprintf(out, ", %s", states[graph->options->states]);
    if (graph->options->baseline)
        fputs(". Since the baseline, red grew and blue shrank; grey is within the sampling error.", out);
    fprintf(out, "</text>\n<text class=\"facts\" x=\"%d\" y=\"31\" text-anchor=\"end\">hstack</text>\n",
            WIDTH - MARGIN);
}

static struct error *write_svg(FILE *out, const struct profile *profile, const struct view_options *options)
{
    struct error *error =
        request_prepare(profile, &(struct view_options){.baseline = options->baseline}, NULL);
    if (error)
        return error;

    struct stack_options wanted = {
        .states = options->states, .lines = options->lines, .baseline = options->baseline};
    CLEANUP(stack_set_free) struct stack_set set = stack_set_collect(profile, wanted);
    CLEANUP(call_tree_free)
    struct call_tree tree = call_tree_build(&set, TREE_BY_NAME, 100 * least_width / GRAPH_WIDTH);

    uint32_t rows = 0;
    for (const struct call_node *node = tree.nodes.items; node < tree.nodes.items + tree.nodes.count; node++)
        if (node_width(&tree, node) >= least_width)
            rows = MAX(rows, node->depth + 1);
    struct graph graph = {out, profile, options, tree.nodes.items, HEADER + (int)rows * ROW};

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$d\" height=\"%2$d\" viewBox=\"0 0 %1$d "
            "%2$d\">\n"
            "<style>\n%3$s</style>\n"
            "<rect width=\"%1$d\" height=\"%2$d\" rx=\"10\" fill=\"#fbfaf8\"/>\n",
            WIDTH, graph.bottom + MARGIN, style);
    write_header(&graph);
    write_boxes(&graph, &tree);
    fputs("</svg>\n", out);
    return NULL;
}

const struct format svg_format = {
    .name = "svg",
    .extensions = {".svg"},
    .traits = FORMAT_SHOWS_DIFF | FORMAT_IS_FLAME_GRAPH,
    .write = write_svg,
};
