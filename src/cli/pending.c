/* Parts that are declared and not yet built. Each weak definition gives way to the real one. */
#include "hstack/analysis/label.h"
#include "hstack/image/debug_info.h"
#include "hstack/image/range_names.h"
#include "hstack/recording/recording.h"
#include "hstack/sampler/event_sampler.h"
#include "hstack/sampler/saved.h"
#include "hstack/symbol/resolve.h"
#include "modes.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define NOT_BUILT \
    { \
        return error_new(ENOSYS, "%s is not built yet", __func__); \
    }
#define VIEW(name) \
    WEAK struct error *name(FILE *o, const struct profile *p, const struct view_options *v) NOT_BUILT

VIEW(view_report)
VIEW(view_folded) VIEW(view_json) VIEW(view_svg) VIEW(view_pprof) VIEW(view_html) VIEW(view_speedscope)
    VIEW(view_perf_script) WEAK
    struct error *every_show(struct live_run *r, FILE *o, const struct view_options *v) NOT_BUILT WEAK
    struct error *top_show(struct live_run *r, const struct view_options *v) NOT_BUILT WEAK
    int repeat_show(const struct options *p, FILE *o, const struct view_options *v)
{
    return 1;
}
WEAK struct error *events_list_show(FILE *o, const struct options *p) NOT_BUILT WEAK
    struct error *recording_writer_open(struct profile *p, int f, struct recording_writer **o) NOT_BUILT WEAK
    struct error *recording_writer_close(struct recording_writer *w) NOT_BUILT WEAK
    struct error *recording_load(struct image_store *s, int f,
                                 const struct recording_options *o) NOT_BUILT WEAK
    struct error *core_load(struct image_store *s, int f, const struct saved_options *o) NOT_BUILT WEAK
    struct error *perf_data_load(struct image_store *s, int f, const struct saved_options *o) NOT_BUILT WEAK
    struct error *event_sampler_open(struct image_store *s, const struct selection *l, const char *e,
                                     uint64_t p, struct source **o) NOT_BUILT WEAK
    struct error *meter_open(struct profile *p, const struct selection *s, const char *e, struct meter **o)
{
    *o = NULL;
    return NULL;
}
WEAK void meter_read(struct meter *m)
{
}
WEAK void meter_close(struct meter *m)
{
}
WEAK bool image_find_function(struct image *i, uint64_t a, struct symbol *s)
{
    return false;
}
WEAK bool image_find_variable(struct image *i, uint64_t a, struct symbol *s)
{
    return false;
}
WEAK Dwarf_CFI *image_debug_frame(struct image *i)
{
    return NULL;
}
WEAK bool image_go_frame(struct image *i, uint64_t a, uint64_t *d, bool *o)
{
    return false;
}
WEAK void debug_info_free(struct debug_info *i)
{
}
WEAK void range_names_prepare(struct module *m)
{
}
WEAK void range_names_free(struct range_names *n)
{
}
WEAK const char *symbol_display_name(const char *n)
{
    return n;
}
WEAK void site_resolve(struct site *s)
{
    if (!s->locations)
        s->locations = xcalloc(s->location_count = 1, sizeof *s->locations);
}
WEAK const struct call_list *trace_calls(const struct trace *t)
{
    if (!t->calls) {
        ((struct trace *)t)->calls = NEW(struct call_list, .end = t->end);
        for (size_t i = 0; i < t->depth; i++) {
            site_resolve(t->frames[i].site);
            VECTOR_PUSH(&t->calls->list,
                        (struct call){t->frames[i].pc, t->frames[i].site, t->frames[i].site->locations});
        }
    }
    return t->calls;
}
WEAK struct call_list *trace_detail(const struct trace *t, const struct frame_state *s,
                                    const struct snapshot *n, struct code_map *m, struct detail_options o)
{
    return NULL;
}
