/* Stalls and spikes in JSON. */
#include "json.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/stalls.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <math.h>

static void put_cause(struct document *document, struct json_object *object, const struct stall_cause *cause)
{
    const struct wait_row *row = cause->waits.rows.count ? cause->waits.rows.items : NULL;
    AUTO_FREE char *description = stall_cause_describe(cause);
    put_text(object, "state", thread_state_name(cause->state));
    put_text(object, "description", description);
    put_place_with_source(document, object, &cause->line.call);
    put_percent(object, "share", amount_share(cause->line.amount, cause->ranked));
    struct json_object *callers = put_list(object, "callers");
    VECTOR_FOR_EACH (caller, &cause->callers)
        list_append(callers, new_text(call_label(caller, false)));
    put(object, "wait", new_wait(row ? row->wait : NULL));
    put(object, "owner_places", row ? new_owner_places(row) : json_object_new_array());
}

void document_stalls(struct document *document)
{
    const struct profile *profile = document->profile;
    CLEANUP(stalls_free) struct stalls stalls = stalls_find(profile);
    document_open_list(document, "stalls");
    VECTOR_FOR_EACH (stall, &stalls.list) {
        CLEANUP(stall_cause_free) struct stall_cause cause = stall_explain(profile, stall);
        struct json_object *object = new_thread(stall->thread);
        bool is_spike = stall->kind == KIND_SPIKE;
        int64_t start = stall_start_in(profile, stall);
        put_text(object, "kind", is_spike ? "spike" : "stall");
        put(object, "start_ns", json_object_new_int64(start));
        put_number_if(object, "started_at_ms", profile->run.started_at,
                      (profile->run.started_at + (uint64_t)start) / MILLISECOND);
        put_number(object, "duration_ns", stall->length);
        put_flag(object, "cut", stall->is_cut);
        put_number(object, "unseen_sleeps", stall->unseen_sleeps);
        put_figure(object, "cpu_percent", is_spike ? stall->cpu_percent : NAN);
        put_figure(object, "usual_cpu_percent", is_spike ? stall->usual_cpu_percent : NAN);
        put_cause(document, object, &cause);
        document_item(document, object);
    }
    document_close_list(document);
}
