/* Speedscope's own format: one profile for each thread, with its samples in the order of time. It is written
 * piece by piece, as a tree of a million samples would not fit in memory. */
#include "hstack/analysis/label.h"
#include "hstack/analysis/stack_table.h"
#include "hstack/base/cleanup.h"
#include "hstack/view/format.h"
#include "hstack/view/json_value.h"
#include "measure.h"

#include <inttypes.h>

struct shared_frame {
    struct {
        const char *label;
        uint64_t line;
    } key;
    const char *path;
};

struct shared_frames {
    bool lines;
    TABLE(struct shared_frame) list;
};

/* Snapshots in a row that found a thread with the same stack. */
struct stretch {
    const struct trace *trace;
    uint64_t weight;
};

struct timeline {
    VECTOR(struct stretch) stretches;
    uint64_t weight, cpu_weight;
};

static uint32_t frame_number(void *context, const struct call *call)
{
    struct shared_frames *frames = context;
    const struct location *location = call->location;
    uint32_t line = frames->lines ? location->line : location->function_line;
    struct shared_frame *frame = TABLE_ROW(&frames->list, {call_label(call, frames->lines), line});
    if (!frame->path)
        frame->path = location->path;
    return (uint32_t)(frame - frames->list.items);
}

static void write_frames(FILE *out, const struct shared_frames *frames)
{
    VECTOR_FOR_EACH (frame, &frames->list) {
        fputs(frame == frames->list.items ? "\n{\"name\":" : ",\n{\"name\":", out);
        json_write(out, new_text(frame->key.label));
        if (frame->path) {
            fputs(",\"file\":", out);
            json_write(out, new_text(frame->path));
        }
        if (frame->path && frame->key.line)
            fprintf(out, ",\"line\":%" PRIu64, frame->key.line);
        fputc('}', out);
    }
}

/* A new array, by thread id. */
static struct timeline *gather_timelines(const struct profile *profile, enum state_filter states,
                                         struct measure measure)
{
    struct timeline *timelines = xcalloc(profile->threads.count, sizeof *timelines);
    VECTOR_FOR_EACH (sample, &profile->samples) {
        if (!filter_admits(states, sample->tally))
            continue;
        const struct tally_key *key = &sample->tally->key;
        struct timeline *timeline = &timelines[key->thread->id];
        size_t count = timeline->stretches.count;
        if (count == 0 || timeline->stretches.items[count - 1].trace != key->trace)
            VECTOR_PUSH(&timeline->stretches, (struct stretch){key->trace});
        uint64_t weight = measure_sample(measure, sample);
        timeline->stretches.items[timeline->stretches.count - 1].weight += weight;
        timeline->weight += weight;
        timeline->cpu_weight += key->state == STATE_RUNNING ? weight : 0;
    }
    return timelines;
}

static void write_profile(FILE *out, const struct thread *thread, const struct timeline *timeline,
                          const struct stack_table *table, const size_t *by_trace, struct measure measure)
{
    AUTO_FREE char *name = thread_is_ended_tasks(thread)
                               ? text_format("%s (%d)", thread->name, thread->process->pid)
                               : text_format("%s (%d/%d)", thread->name, thread->process->pid, thread->tid);
    fputs("\n{\"type\":\"sampled\",\"name\":", out);
    json_write(out, new_text(name));
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\n\"samples\":[",
            measure.is_time ? "nanoseconds" : "none", timeline->weight);
    VECTOR_FOR_EACH (stretch, &timeline->stretches) {
        const struct numbered_stack *stack = &table->stacks.items[by_trace[stretch->trace->id]];
        fputs(stretch == timeline->stretches.items ? "[" : ",[", out);
        for (size_t i = stack->depth; i-- > 0;)
            fprintf(out, "%" PRIu32 "%c", stack->frames[i], i ? ',' : ']');
    }
    fputs("],\n\"weights\":[", out);
    VECTOR_FOR_EACH (stretch, &timeline->stretches)
        fprintf(out, "%s%" PRIu64, stretch == timeline->stretches.items ? "" : ",", stretch->weight);
    fputs("]}", out);
}

/* Returns the index of the busiest thread, which speedscope opens first. */
static size_t write_profiles(FILE *out, const struct profile *profile, enum state_filter states,
                             const struct stack_table *table, const size_t *by_trace)
{
    struct measure measure = measure_of(profile, states);
    AUTO_FREE struct timeline *timelines = gather_timelines(profile, states, measure);
    size_t written = 0, busiest = 0;
    uint64_t most = 0;
    VECTOR_FOR_EACH (thread, &profile->threads) {
        struct timeline *timeline = &timelines[(*thread)->id];
        if (timeline->stretches.count == 0)
            continue;
        if (timeline->cpu_weight > most) {
            most = timeline->cpu_weight;
            busiest = written;
        }
        fputs(written++ ? "," : "", out);
        write_profile(out, *thread, timeline, table, by_trace, measure);
        VECTOR_FREE(&timeline->stretches);
    }
    return busiest;
}

static struct error *write_speedscope(FILE *out, const struct profile *profile,
                                      const struct view_options *options)
{
    struct shared_frames frames = {.lines = options->lines};
    CLEANUP(stack_table_free) struct stack_table table = {frame_number, &frames};
    AUTO_FREE size_t *by_trace = stack_table_add_all(&table, profile, options->states);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"hstack@" HSTACK_VERSION "\",\n\"name\":",
          out);
    json_write(out, new_text(profile->processes.count == 1 ? profile->processes.items[0]->name : "hstack"));
    fputs(",\n\"shared\":{\"frames\":[", out);
    write_frames(out, &frames);
    fputs("]},\n\"profiles\":[", out);
    size_t busiest = write_profiles(out, profile, options->states, &table, by_trace);
    fprintf(out, "],\n\"activeProfileIndex\":%zu}\n", busiest);

    TABLE_FREE(&frames.list);
    return NULL;
}

const struct format speedscope_format = {
    .name = "speedscope",
    .extensions = {".speedscope.json"},
    .traits = FORMAT_HAS_TIME_AXIS | FORMAT_NEEDS_SAMPLES,
    .write = write_speedscope,
};
