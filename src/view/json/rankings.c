/* Hot lines, waits, --sort, --diff, trees and annotations in JSON. */
#include "json.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/waits.h"
#include "hstack/base/cleanup.h"

static struct json_object *new_part(const struct weighted_call *part, struct amount whole)
{
    if (!part->call.site)
        return NULL;
    struct json_object *object = new_amount(part->amount, whole);
    put_place(object, &part->call);
    return object;
}

void document_hot_lines(struct document *document)
{
    CLEANUP(hot_lines_free) struct hot_lines lines = hot_lines_rank(document->profile, ON_CPU, true);
    document_open_list(document, "hot_lines");
    VECTOR_FOR_EACH (line, &lines.rows) {
        struct json_object *object = new_amount(line->amount, lines.total);
        put_percent(object, "margin", amount_margin(line->amount, lines.total));
        put_text(object, "process", line->process ? line->process->name : NULL);
        put_place_with_source(document, object, &line->call);
        put(object, "callee", new_part(&line->callee, line->amount));
        put(object, "leaf", new_part(&line->leaf, line->amount));
        put(object, "caller", new_part(&line->caller, line->amount));
        document_item(document, object);
    }
    document_close_list(document);
}

struct json_object *new_owner_places(const struct wait_row *row)
{
    struct json_object *places = json_object_new_array();
    VECTOR_FOR_EACH (owner, &row->owner_places) {
        struct json_object *place = new_part(&owner->own, row->amount);
        put(place, "callee",
            new_part(&(struct weighted_call){owner->callee, owner->own.amount}, owner->own.amount));
        list_append(places, place);
    }
    return places;
}

void document_waits(struct document *document)
{
    CLEANUP(wait_rows_free) struct wait_rows waits = wait_rows_rank(document->profile);
    document_open_list(document, "waits");
    VECTOR_FOR_EACH (row, &waits.rows) {
        struct json_object *object = new_amount(row->amount, waits.total);
        AUTO_FREE char *description = wait_row_describe(row);
        put_text(object, "state", thread_state_name(row->key.state));
        put_text(object, "description", description);
        put_place_with_source(document, object, &row->where.call);
        put(object, "wait", new_wait(row->wait));
        struct json_object *callers = put_list(object, "callers");
        VECTOR_FOR_EACH (caller, &row->callers) {
            struct json_object *place = json_object_new_object();
            put_text(place, "label", call_label(&caller->call, false));
            put_flag(place, "telling", caller->is_telling);
            list_append(callers, place);
        }
        struct json_object *threads = put_list(object, "threads");
        VECTOR_FOR_EACH (thread, &row->threads)
            list_append(threads, new_thread(*thread));
        put(object, "owner_places", new_owner_places(row));
        document_item(document, object);
    }
    document_close_list(document);
}

/* An amount; and with a baseline, how it changed. */
static struct json_object *new_compared(const struct document *document, struct amount now,
                                        struct amount all_now, struct amount before, struct amount all_before)
{
    struct json_object *object = new_amount(now, all_now);
    if (!document->options->baseline)
        return object;
    struct change change = amount_change(before, all_before, now, all_now);
    put(object, "before", new_amount(before, all_before));
    put_percent(object, "change", change.points);
    put_percent(object, "change_margin", change.margin);
    put_flag(object, "significant", change.is_real);
    return object;
}

static void put_keys(struct document *document, struct json_object *object, const struct breakdown_row *row,
                     struct breakdown_keys keys)
{
    if (keys.comm || keys.thread)
        put_text(object, "comm", row->thread->name);
    if (keys.pid)
        put_text(object, "process", row->thread->process->name);
    if (row->key.pid)
        put_number(object, "pid", row->key.pid);
    if (row->key.tid)
        put_number(object, "tid", row->key.tid);
    if (keys.dso)
        put_text(object, "dso", row->key.code.dso);
    if (keys.symbol)
        put_text(object, "symbol", row->key.code.symbol);
    if (keys.line)
        put_place_with_source(document, object, &row->call);
}

void document_breakdown(struct document *document)
{
    struct breakdown_keys keys;
    CLEANUP(breakdown_free)
    struct breakdown breakdown = request_breakdown(document->profile, document->options, &keys);
    document_open_list(document, "rows");
    VECTOR_FOR_EACH (row, &breakdown.rows) {
        struct json_object *object = json_object_new_object();
        put_keys(document, object, row, keys);
        put(object, "self",
            new_compared(document, row->now.self, breakdown.total, row->before.self, breakdown.total_before));
        put(object, "total",
            new_compared(document, row->now.total, breakdown.total, row->before.total,
                         breakdown.total_before));
        document_item(document, object);
    }
    document_close_list(document);
}

/* A flat list, as readers refuse JSON that is nested as deeply as a stack may be. */
void document_tree(struct document *document, bool bottom_up)
{
    CLEANUP(call_tree_free)
    struct call_tree tree = request_tree(document->profile, document->options, bottom_up);
    const struct call_node *root = tree.nodes.items;
    AUTO_FREE size_t *latest_at_depth = xcalloc(tree.nodes.count, sizeof *latest_at_depth);
    document_open_list(document, bottom_up ? "callers" : "tree");
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        struct json_object *object = json_object_new_object();
        latest_at_depth[node->depth] = i - 1;
        put_text(object, "label", node->label);
        put_number(object, "depth", node->depth - 1);
        put(object, "parent",
            node->depth > 1 ? json_object_new_uint64(latest_at_depth[node->depth - 1]) : NULL);
        put(object, "total", new_compared(document, node->total, root->total, node->before, root->before));
        if (!bottom_up)
            put(object, "self", new_amount(node->self, root->total));
        document_item(document, object);
    }
    document_close_list(document);
}

static struct json_object *new_amounts(struct self_and_total amounts, struct amount whole)
{
    struct json_object *object = json_object_new_object();
    put(object, "self", new_amount(amounts.self, whole));
    put(object, "total", new_amount(amounts.total, whole));
    return object;
}

static struct json_object *new_line(struct document *document, const struct annotation *annotation,
                                    const struct annotated_line *line)
{
    struct json_object *object = new_amounts(line->amounts, annotation->amounts.total);
    put_location(object, &line->location);
    put_source(document, object, annotation->key.module, &line->location);
    struct json_object *instructions = put_list(object, "instructions");
    VECTOR_FOR_EACH (instruction, &line->instructions) {
        struct json_object *item = new_amounts(instruction->amounts, annotation->amounts.total);
        put(item, "offset", new_address(instruction->address));
        put_text(item, "text", instruction->text);
        list_append(instructions, item);
    }
    return object;
}

void document_annotations(struct document *document, const struct annotations *annotations)
{
    document_open_list(document, "annotations");
    VECTOR_FOR_EACH (annotation, &annotations->list) {
        struct json_object *object = new_amounts(annotation->amounts, annotations->total);
        put_text(object, "label", annotation->key.function);
        put_text(object, "module", annotation->key.module->path);
        put_text(object, "problem", annotation->problem);
        struct json_object *lines = put_list(object, "lines");
        VECTOR_FOR_EACH (line, &annotation->lines)
            list_append(lines, new_line(document, annotation, line));
        document_item(document, object);
    }
    document_close_list(document);
}
