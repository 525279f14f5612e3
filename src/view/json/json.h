/* The parts of the JSON view. The document is written piece by piece, as a tree of all of it would take many
 * times the memory of the profile. */
#pragma once

#include "../request.h"
#include "hstack/analysis/annotation.h"
#include "hstack/view/json_value.h"

struct document {
    FILE *out;
    const struct profile *profile;
    const struct view_options *options;
    struct source_cache *sources;
    bool list_is_empty;
};

/* Each takes over its value. NULL is null. */
void document_member(struct document *document, const char *name, struct json_object *value);
void document_open_list(struct document *document, const char *name);
void document_item(struct document *document, struct json_object *value);
void document_close_list(struct document *document);

/* count, weight and share. */
void put_amount(struct json_object *object, struct amount part, struct amount whole);
struct json_object *new_amount(struct amount part, struct amount whole);

/* pid, tid and name. */
struct json_object *new_thread(const struct thread *thread);

/* file, path and line. */
void put_location(struct json_object *object, const struct location *location);
/* Those, and function, label and module. The call may be a placeholder. */
void put_place(struct json_object *object, const struct call *call);
/* source and source_status. */
void put_source(struct document *document, struct json_object *object, const struct module *module,
                const struct location *location);
void put_place_with_source(struct document *document, struct json_object *object, const struct call *call);

/* pid, tid, name and activity. */
struct json_object *new_peer(const struct peer *peer);
struct json_object *new_frame(const struct call *call);
struct json_object *new_wait(const struct wait *wait);
struct wait_row;
struct json_object *new_owner_places(const struct wait_row *row);

void document_snapshot(struct document *document);
void document_stacks(struct document *document);
void document_tasks(struct document *document);
void document_deadlocks(struct document *document);
void document_hot_lines(struct document *document);
void document_stalls(struct document *document);
void document_waits(struct document *document);
void document_breakdown(struct document *document);
void document_tree(struct document *document, bool bottom_up);
void document_annotations(struct document *document, const struct annotations *annotations);
