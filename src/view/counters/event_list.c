/* Writes the list of --list-events as text or JSON. */
#include "hstack/view/event_list.h"

#include "hstack/view/json_value.h"

static void write_event(FILE *out, const struct listed_event *event)
{
    fprintf(out, "  %s", event->name);
    if (event->alias)
        fprintf(out, " (or %s)", event->alias);
    if (event->user_only || event->from_procfs)
        fputs(event->user_only ? " [user only]" : " [from procfs: totals only]", out);
    if (event->description)
        fprintf(out, "  %.*s", (int)strcspn(event->description, "\n"), event->description);
    fputc('\n', out);
}

void event_list_write_text(FILE *out, const struct event_list *list)
{
    VECTOR_FOR_EACH (family, &list->families) {
        if (family->events.count)
            fprintf(out, "%s\n", family->title);
        else if (family->unavailable)
            fprintf(out, "%s n/a: %s\n", family->title, family->unavailable);
        VECTOR_FOR_EACH (event, &family->events)
            write_event(out, event);
    }
}

void event_list_write_json(FILE *out, const struct event_list *list)
{
    struct json_object *line = json_line_new();
    struct json_object *events = put_list(line, "events");
    struct json_object *unavailable = put_object(line, "unavailable");
    VECTOR_FOR_EACH (family, &list->families) {
        if (!family->events.count && family->unavailable)
            put_text(unavailable, family->key, family->unavailable);
        VECTOR_FOR_EACH (event, &family->events) {
            struct json_object *object = list_append(events, json_object_new_object());
            put_text(object, "name", event->name);
            put_text(object, "alias", event->alias);
            put_text(object, "family", family->key);
            put_flag(object, "user_only", event->user_only);
            put_flag(object, "from_procfs", event->from_procfs);
        }
    }
    json_line_write(out, line);
}
