/* One line for each distinct stack, as flamegraph.pl reads them. */
#include "hstack/analysis/stack_set.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/view/format.h"

#include <inttypes.h>

/* The format has no way to quote its separator. */
static char *folded_name(const char *label)
{
    char *name = text_escape(label);
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    return name;
}

static uint64_t figure(const struct profile *profile, struct amount amount)
{
    return profile->run.sampled_event ? amount.weight : amount.count;
}

static struct error *write_folded(FILE *out, const struct profile *profile,
                                  const struct view_options *options)
{
    CLEANUP(stack_set_free)
    struct stack_set set = stack_set_collect(
        profile, (struct stack_options){options->states, options->lines, .baseline = options->baseline});
    AUTO_FREE char **names = xcalloc(set.labels.count, sizeof *names);
    for (size_t i = 0; i < set.labels.count; i++)
        names[i] = folded_name(set.labels.items[i].key);

    VECTOR_FOR_EACH (stack, &set.stacks) {
        for (size_t i = 0; i < stack->depth; i++) {
            fputs(names[stack->labels[i]], out);
            fputc(i + 1 < stack->depth ? ';' : ' ', out);
        }
        /* Two figures make a differential flame graph. */
        if (options->baseline)
            fprintf(out, "%" PRIu64 " ", figure(options->baseline, stack->before));
        fprintf(out, "%" PRIu64 "\n", figure(profile, stack->amount));
    }

    for (size_t i = 0; i < set.labels.count; i++)
        free(names[i]);
    return NULL;
}

const struct format folded_format = {
    .name = "folded",
    .extensions = {".folded"},
    .traits = FORMAT_SHOWS_DIFF | FORMAT_IS_FLAME_GRAPH,
    .write = write_folded,
};
