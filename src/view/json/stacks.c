/* Stacks in JSON: those of a single snapshot, the counted ones of a run, and those of deadlocks. */
#include "json.h"

#include "hstack/analysis/place.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"

struct json_object *new_frame(const struct call *call)
{
    struct json_object *object = json_object_new_object();
    put(object, "address", call->site ? new_address(call->pc) : NULL);
    put_place(object, call);
    put(object, "offset", call->site ? new_address(call_offset(call)) : NULL);
    put_flag(object, "inlined", call->kind == CALL_INLINED);
    put_flag(object, "tail_call", call->kind == CALL_TAIL);
    return object;
}

/* gdb's "x=x@entry=5" says that x still has the value that it was called with. */
static const char *plain_value(const struct argument *argument)
{
    AUTO_FREE char *prefix = text_format("%s@entry=", argument->name);
    return argument->value + (text_starts_with(argument->value, prefix) ? strlen(prefix) : 0);
}

static void put_arguments(struct json_object *frame, const struct call *call)
{
    struct json_object *list = put_list(frame, "arguments");
    for (uint32_t i = 0; i < call->argument_count; i++) {
        struct json_object *argument = json_object_new_object();
        put_text(argument, "name", call->arguments[i].name);
        put_text(argument, "value", plain_value(&call->arguments[i]));
        list_append(list, argument);
    }
}

/* Adds all of a stack but the frames of its calls, and returns the list for those. */
static struct json_object *put_stack(struct json_object *object, const struct tally *tally,
                                     const struct call_list *calls)
{
    AUTO_FREE char *reason = call_list_explain_end(calls);
    put_text(object, "state", thread_state_name(tally->key.state));
    put(object, "wait", new_wait(tally->key.wait));
    bool is_unsampled = trace_end_is_unsampled(calls->end);
    put_text(object, "incomplete", is_unsampled ? NULL : reason);
    struct json_object *frames = put_list(object, "frames");
    if (is_unsampled) {
        list_append(frames, new_frame(call_list_placeholder(calls)));
        put_text(object, "unsampled", reason);
    }
    return frames;
}

static struct json_object *new_snapshot(const struct thread *thread)
{
    const struct call_list *calls = thread->detail ? thread->detail : trace_calls(thread->latest->key.trace);
    struct json_object *object = new_thread(thread);
    put_number(object, "number", thread->number);
    put_number_if(object, "signal", thread->signal, thread->signal);
    struct json_object *frames = put_stack(object, thread->latest, calls);
    VECTOR_FOR_EACH (call, &calls->list) {
        struct json_object *frame = new_frame(call);
        put_arguments(frame, call);
        list_append(frames, frame);
    }
    return object;
}

void document_snapshot(struct document *document)
{
    document_open_list(document, "threads");
    VECTOR_FOR_EACH (thread, &document->profile->threads)
        if ((*thread)->latest && filter_admits(document->options->states, (*thread)->latest))
            document_item(document, new_snapshot(*thread));
    document_close_list(document);
    if (document->options->group)
        document_stacks(document);
}

struct known_frame {
    struct {
        const struct location *location;
        uint64_t pc;
    } key;
    struct json_object *text; /* a dummy value that serializes as the frame's cached text */
};

typedef TABLE(struct known_frame) frame_table;

/* A million stacks share a few thousand frames, so each of those is turned into text once. */
static void add_known_frames(frame_table *known, struct json_object *frames, const struct call_list *calls)
{
    VECTOR_FOR_EACH (call, &calls->list) {
        struct known_frame *row = TABLE_ROW(known, {call->location, call->pc});
        if (!row->text) {
            struct json_object *frame = new_frame(call);
            row->text = json_object_new_boolean(false);
            json_object_set_serializer(row->text, json_object_userdata_to_json_string,
                                       xstrdup(json_object_to_json_string_ext(frame, JSON_LAYOUT)),
                                       json_object_free_userdata);
            json_object_put(frame);
        }
        list_append(frames, json_object_get(row->text));
    }
}

struct stack_group {
    struct tally_key key; /* without a thread; with --group, the trace alone */
    struct amount amount;
    VECTOR(const struct tally *) tallies;
};

static int compare_groups(const void *left, const void *right)
{
    const struct stack_group *a = left, *b = right;
    int order = amount_order(a->amount, b->amount);
    return order ? order : COMPARE(a->tallies.items[0]->id, b->tallies.items[0]->id);
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *const *a = left, *const *b = right;
    return COMPARE((*a)->key.thread->id, (*b)->key.thread->id);
}

static struct json_object *new_group(struct stack_group *group, frame_table *known, struct amount total)
{
    VECTOR_SORT(&group->tallies, compare_tallies);
    struct json_object *object = new_amount(group->amount, total), *threads = put_list(object, "threads");
    struct tally shared = *group->tallies.items[0];
    bool states_differ = false;
    const struct thread *previous = NULL;
    struct json_object *count = NULL;
    VECTOR_FOR_EACH (tally, &group->tallies) {
        if ((*tally)->key.thread != previous) {
            struct json_object *thread = new_thread(previous = (*tally)->key.thread);
            put(thread, "count", count = json_object_new_int64(0));
            list_append(threads, thread);
        }
        json_object_int_inc(count, (int64_t)(*tally)->count);
        if ((*tally)->key.wait != shared.key.wait)
            shared.key.wait = NULL;
        states_differ |= (*tally)->key.state != shared.key.state;
    }

    CLEANUP(borrowed_calls_free) struct borrowed_calls borrowed = calls_borrow(shared.key.trace);
    add_known_frames(known, put_stack(object, &shared, borrowed.calls), borrowed.calls);
    if (states_differ)
        put(object, "state", NULL);
    return object;
}

void document_stacks(struct document *document)
{
    TABLE(struct stack_group) groups = {0};
    struct amount total = {0};
    VECTOR_FOR_EACH (item, &document->profile->tallies) {
        const struct tally *tally = *item;
        if (!tally->count || !filter_admits(document->options->states, tally))
            continue;
        struct tally_key key = tally->key;
        key.thread = NULL;
        struct stack_group *group =
            TABLE_ROW(&groups, document->options->group ? (struct tally_key){.trace = key.trace} : key);
        VECTOR_PUSH(&group->tallies, tally);
        amount_add(&group->amount, tally_amount(tally));
        amount_add(&total, tally_amount(tally));
    }
    VECTOR_SORT(&groups, compare_groups);

    frame_table known = {0};
    document_open_list(document, "stacks");
    VECTOR_FOR_EACH (group, &groups) {
        document_item(document, new_group(group, &known, total));
        VECTOR_FREE(&group->tallies);
    }
    document_close_list(document);
    VECTOR_FOR_EACH (frame, &known)
        json_object_put(frame->text);
    TABLE_FREE(&known);
    TABLE_FREE(&groups);
}

/* The member is absent without a deadlock, so that a script can grep for it. */
void document_deadlocks(struct document *document)
{
    if (!document->profile->deadlocks.count)
        return;
    document_open_list(document, "deadlocks");
    VECTOR_FOR_EACH (deadlock, &document->profile->deadlocks) {
        struct json_object *object = json_object_new_object(), *threads = put_list(object, "threads");
        VECTOR_FOR_EACH (member, &deadlock->members) {
            const struct call *own = call_list_own_call(trace_calls((*member)->key.trace));
            struct json_object *thread = new_thread((*member)->key.thread);
            put_place_with_source(document, thread, own);
            put(thread, "wait", new_wait((*member)->key.wait));
            list_append(threads, thread);
        }
        struct json_object *outsiders = put_list(object, "outsiders");
        PEERS_FOR_EACH (peer, deadlock->outsiders) {
            struct json_object *thread = new_peer(peer);
            put_text(thread, "function", peer->function);
            put_text(thread, "file", peer->file);
            put_number_if(thread, "line", peer->line, peer->line);
            list_append(outsiders, thread);
        }
        document_item(document, object);
    }
    document_close_list(document);
}
