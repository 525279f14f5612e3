/* The tasks that are on no thread, in JSON. */
#include "json.h"

#include "hstack/analysis/tasks.h"
#include "hstack/base/cleanup.h"
#include "hstack/symbolize/resolve.h"

static struct json_object *new_place(struct document *document, const struct call *call)
{
    struct json_object *object = call ? json_object_new_object() : NULL;
    if (call)
        put_place_with_source(document, object, call);
    return object;
}

static void put_members(struct json_object *object, const struct task_group *group)
{
    struct json_object *members = put_list(object, "members");
    VECTOR_FOR_EACH (task, &group->tasks) {
        struct json_object *member = json_object_new_object();
        put_number_if(member, "id", task->id, task->id);
        put_text(member, "name", task->name);
        list_append(members, member);
    }
}

static struct json_object *new_group(struct document *document, const struct task_group *group)
{
    const struct call_list *calls = trace_calls(group->key.trace);
    AUTO_FREE char *incomplete = call_list_explain_end(calls);
    struct json_object *object = json_object_new_object();
    put_number(object, "pid", group->key.process->pid);
    put_text(object, "kind", group->key.kind);
    put_number(object, "count", group->tasks.count);
    put_text(object, "reason", group->key.reason);
    put_flag(object, "internal", group->is_internal);
    put(object, "place", new_place(document, task_group_lead(group)));
    put(object, "started_by", new_place(document, task_group_creator(group)));
    put_text(object, "incomplete", incomplete);
    struct json_object *frames = put_list(object, "frames");
    VECTOR_FOR_EACH (call, &calls->list)
        list_append(frames, new_frame(call));
    if (document->options->tasks)
        put_members(object, group);
    return object;
}

void document_tasks(struct document *document)
{
    struct task_group_list groups = task_groups_rank(document->profile, document->options->states);
    if (!groups.list.count && !document->options->tasks)
        return;
    document_open_list(document, "tasks");
    VECTOR_FOR_EACH (group, &groups.list)
        document_item(document, new_group(document, *group));
    document_close_list(document);
    VECTOR_FREE(&groups.list);
}
