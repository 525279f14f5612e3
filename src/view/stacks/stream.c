/* The `stacks` text of a sampling run, written at the end of each tick. */
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/resolve.h"
#include "stack_text.h"
#include "stacks.h"

/* Stacks repeat, so their text is cached, up to this many bytes. */
enum { CACHE_LIMIT = 32 << 20 };

struct cached_text {
    char *text;
    size_t length;
    const char *thread_name;
};

struct stacks_stream {
    struct view_stream base;
    struct listener listener;
    struct profile *profile;
    FILE *out;
    enum state_filter states;
    VECTOR(struct sample) pending;
    VECTOR(struct cached_text) texts; /* by tally */
    size_t cached_size;
};

static void forget_texts(struct stacks_stream *stream)
{
    VECTOR_FOR_EACH (cached, &stream->texts)
        free(TAKE(cached->text));
    stream->cached_size = 0;
}

static const struct cached_text *text_of(struct stacks_stream *stream, const struct tally *tally)
{
    while (stream->texts.count <= tally->id)
        VECTOR_PUSH(&stream->texts, (struct cached_text){0});
    struct cached_text *cached = &stream->texts.items[tally->id];
    if (cached->text && cached->thread_name == tally->key.thread->name)
        return cached;
    if (stream->cached_size > CACHE_LIMIT)
        forget_texts(stream);

    free(cached->text);
    FILE *out = text_stream(&cached->text, &cached->length);
    stack_text_heading(out, tally->key.thread);
    stack_text_frames(out, trace_calls(tally->key.trace), false);
    stack_text_labels(out, trace_calls(tally->key.trace));
    stack_text_wait(out, tally);
    fclose(out);
    cached->thread_name = tally->key.thread->name;
    stream->cached_size += cached->length;
    return cached;
}

/* Within one slot the newest thread comes first, as in gstack. */
static int compare_samples(const void *a, const void *b)
{
    const struct sample *first = a, *second = b;
    return first->time != second->time ? COMPARE(first->time, second->time)
                                       : COMPARE(second->tally->key.thread->id, first->tally->key.thread->id);
}

static void write_pending(struct stacks_stream *stream)
{
    VECTOR_SORT(&stream->pending, compare_samples);
    VECTOR_FOR_EACH (sample, &stream->pending) {
        const struct cached_text *cached = text_of(stream, sample->tally);
        fwrite(cached->text, 1, cached->length, stream->out);
        stack_text_repeats(stream->out, snapshots_in_sample(&stream->profile->run, sample->weight));
        fputc('\n', stream->out);
    }
    stream->pending.count = 0;
}

static void on_sample(struct listener *listener, const struct sample *sample)
{
    struct stacks_stream *stream = CONTAINER_OF(listener, struct stacks_stream, listener);
    if (filter_admits(stream->states, sample->tally))
        VECTOR_PUSH(&stream->pending, *sample);
}

static struct error *on_tick(struct listener *listener)
{
    struct stacks_stream *stream = CONTAINER_OF(listener, struct stacks_stream, listener);
    write_pending(stream);
    return fflush(stream->out) || ferror(stream->out) ? error_from_errno("cannot write the output") : NULL;
}

static struct error *close_stream(struct view_stream *base)
{
    struct stacks_stream *stream = CONTAINER_OF(base, struct stacks_stream, base);
    profile_remove_listener(stream->profile, &stream->listener);
    write_pending(stream);
    forget_texts(stream);
    VECTOR_FREE(&stream->texts);
    VECTOR_FREE(&stream->pending);
    free(stream);
    return NULL;
}

struct error *stacks_stream_open(FILE *out, struct profile *profile, const struct view_options *options,
                                 struct view_stream **opened)
{
    struct stacks_stream *stream =
        NEW(struct stacks_stream, {close_stream}, {.sample_added = on_sample, .tick_ended = on_tick}, profile,
            out, options->states);
    VECTOR_PUSH(&profile->listeners, &stream->listener);
    *opened = &stream->base;
    return NULL;
}
