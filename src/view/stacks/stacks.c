/* The `stacks` text of a finished profile. */
#include "stacks.h"

#include "hstack/base/text.h"
#include "stack_text.h"

static struct tally_list tallies_shown(const struct profile *profile, enum state_filter states)
{
    struct tally_list shown = {0};
    VECTOR_FOR_EACH (tally, &profile->tallies)
        if ((*tally)->count && filter_admits(states, *tally))
            VECTOR_PUSH(&shown.list, *tally);
    return shown;
}

static void write_snapshot(FILE *out, const struct profile *profile, enum state_filter states)
{
    struct tally_list shown = tallies_shown(profile, states);
    stacks_write_each(out, profile, &shown, false);
    VECTOR_FREE(&shown.list);
}

static void write_as_gstack(FILE *out, const struct profile *profile)
{
    for (size_t i = profile->threads.count; i-- > 0;) {
        const struct tally *tally = profile->threads.items[i]->latest;
        if (!tally)
            continue;
        struct call_list frames_only = *tally_calls(tally);
        frames_only.end = TRACE_COMPLETE;
        if (profile->threads.count > 1)
            stack_text_heading(out, tally->key.thread);
        stack_text_frames(out, &frames_only, true);
    }
}

static struct error *write_stacks(FILE *out, const struct profile *profile,
                                  const struct view_options *options)
{
    if (options->as_gstack) {
        write_as_gstack(out, profile);
    } else if (profile->run.single && options->width) {
        stacks_write_for_terminal(out, profile, options);
    } else if (profile->run.single) {
        write_snapshot(out, profile, options->states);
    } else {
        VECTOR_FOR_EACH (sample, &profile->samples)
            if (filter_admits(options->states, sample->tally))
                stacks_write_one(out, profile, sample->tally, sample->weight);
    }
    if (!profile->run.single || !options->width)
        stacks_write_tasks(out, profile, options, false);
    return NULL;
}

static struct error *write_grouped_stacks(FILE *out, const struct profile *profile,
                                          const struct view_options *options)
{
    bool for_terminal = profile->run.single && options->width;
    struct tally_list shown = tallies_shown(profile, options->states);
    stacks_write_groups(out, profile, &shown, for_terminal);
    VECTOR_FREE(&shown.list);
    stacks_write_tasks(out, profile, options, true);
    if (for_terminal)
        stacks_write_findings(out, profile, options);
    return NULL;
}

static const struct format grouped_stacks_format = {
    .name = "stacks",
    .write = write_grouped_stacks,
};

const struct format stacks_format = {
    .name = "stacks",
    .extensions = {".stacks"},
    .traits = FORMAT_NEEDS_SAMPLES,
    .write = write_stacks,
    .open_stream = stacks_stream_open,
    .grouped = &grouped_stacks_format,
};
