/* The members and values that several parts of the JSON document share. */
#include "json.h"

#include "hstack/analysis/label.h"
#include "hstack/base/cleanup.h"

void document_member(struct document *document, const char *name, struct json_object *value)
{
    fprintf(document->out, ",\n\"%s\":", name);
    json_write(document->out, value);
}

void document_open_list(struct document *document, const char *name)
{
    fprintf(document->out, ",\n\"%s\":[", name);
    document->list_is_empty = true;
}

void document_item(struct document *document, struct json_object *value)
{
    fputs(document->list_is_empty ? "\n " : ",\n ", document->out);
    document->list_is_empty = false;
    json_write(document->out, value);
}

void document_close_list(struct document *document)
{
    fputc(']', document->out);
}

void put_amount(struct json_object *object, struct amount part, struct amount whole)
{
    put_number(object, "count", part.count);
    put_number(object, "weight", part.weight);
    put_percent(object, "share", amount_share(part, whole));
}

struct json_object *new_amount(struct amount part, struct amount whole)
{
    struct json_object *object = json_object_new_object();
    put_amount(object, part, whole);
    return object;
}

struct json_object *new_thread(const struct thread *thread)
{
    struct json_object *object = json_object_new_object();
    put_number(object, "pid", thread->process->pid);
    put_number_if(object, "tid", !thread_is_ended_tasks(thread), thread->tid);
    put_text(object, "name", *thread->name ? thread->name : NULL);
    return object;
}

void put_location(struct json_object *object, const struct location *location)
{
    put_text(object, "file", location->file);
    put_text(object, "path", location->path);
    put_number_if(object, "line", location->line, location->line);
}

void put_place(struct json_object *object, const struct call *call)
{
    put_text(object, "function", call->site ? call->location->function : NULL);
    put_text(object, "label", call_label(call, false));
    put_location(object, call->location);
    put_text(object, "module", call->site ? call->site->module->path : NULL);
}

void put_source(struct document *document, struct json_object *object, const struct module *module,
                const struct location *location)
{
    bool is_wanted = location->line && !document->options->source.disabled;
    const struct source_file *file =
        is_wanted ? source_cache_file(document->sources, module, location) : NULL;
    put_text(object, "source", file ? source_file_line(file, location->line) : NULL);
    put_text(object, "source_status", file ? source_status_name(file->status) : NULL);
}

void put_place_with_source(struct document *document, struct json_object *object, const struct call *call)
{
    put_place(object, call);
    put_source(document, object, call->site ? call->site->module : NULL, call->location);
}

struct json_object *new_peer(const struct peer *peer)
{
    struct json_object *object = json_object_new_object();
    put_number_if(object, "pid", peer->pid, peer->pid);
    put_number_if(object, "tid", peer->pid, peer->tid);
    put_text(object, "name", peer->name);
    put_text(object, "activity", peer->activity);
    return object;
}

static void put_peers(struct json_object *wait, const struct peer_list *peers)
{
    struct json_object *list = put_list(wait, "peers");
    PEERS_FOR_EACH (peer, peers) {
        struct json_object *object = new_peer(peer);
        put_number_if(object, "depth", true, peer->depth);
        put_text(object, "situation", peer->situation);
        put_text(object, "role", peer->role);
        list_append(list, object);
    }
}

struct json_object *new_wait(const struct wait *wait)
{
    static const char *const kinds[WAIT_KIND_COUNT] = {
        [WAIT_CALL] = "call",           [WAIT_DESCRIPTOR] = "descriptor", [WAIT_MUTEX] = "mutex",
        [WAIT_RWLOCK] = "rwlock",       [WAIT_CONDITION] = "condition",   [WAIT_JOIN] = "join",
        [WAIT_SEMAPHORE] = "semaphore", [WAIT_BARRIER] = "barrier",       [WAIT_FUTEX] = "futex",
        [WAIT_STOPPED] = "stopped",     [WAIT_KERNEL] = "kernel",         [WAIT_LOCK] = "lock",
        [WAIT_RUNTIME] = "runtime"};
    if (!wait)
        return NULL;
    struct json_object *object = json_object_new_object();
    AUTO_FREE char *description = wait_describe(wait);
    put_text(object, "kind", kinds[wait->kind]);
    put_text(object, "call", wait->call);
    put_text(object, "object", wait->object);
    put(object, "owner", wait->owner ? new_thread(wait->owner) : NULL);
    put_number_if(object, "unseen_owner", wait->unseen_owner, wait->unseen_owner);
    put_flag(object, "timed", wait->timed);
    put_text(object, "kernel_stack", wait->kernel_stack);
    put_text(object, "description", description);
    if (wait->peers)
        put_peers(object, wait->peers);
    return object;
}
