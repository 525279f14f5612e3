/* pprof's profile.proto, gzipped. Writing it takes two of protobuf's wire types, so it needs no library. */
#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/bytes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/view/format.h"
#include "measure.h"

#include <libdeflate.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { PAIR_FIRST = 1, PAIR_SECOND = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6 };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_START_LINE = 5 };

enum { WIRE_VARINT = 0, WIRE_BLOCK = 2, GZIP_LEVEL = 6 };

struct string_row {
    const char *key; /* interned */
};

struct function_row {
    struct {
        const char *name, *path;
        uint64_t line;
    } key;
};

/* The calls of one frame: those inlined, and the function that holds them. */
struct location_row {
    struct {
        const struct location *innermost;
        uint64_t count;
    } key;
};

/* Protobuf allows fields in any order, so each row goes into the message when it is first needed. */
struct pprof {
    struct bytes message;
    struct measure measure;
    bool has_cpu_and_wall;
    TABLE(struct string_row) strings;
    TABLE(struct function_row) functions;
    TABLE(struct location_row) locations;
};

static void put_number(struct bytes *message, unsigned field, uint64_t number)
{
    bytes_append_varint(message, field << 3 | WIRE_VARINT);
    bytes_append_varint(message, number);
}

static void put_block(struct bytes *message, unsigned field, const void *data, size_t size)
{
    bytes_append_varint(message, field << 3 | WIRE_BLOCK);
    bytes_append_block(message, data, size);
}

/* Frees the part. */
static void put_part(struct bytes *message, unsigned field, struct bytes *part)
{
    put_block(message, field, part->items, part->count);
    bytes_free(part);
}

static uint64_t string_index(struct pprof *pprof, const char *text)
{
    size_t known = pprof->strings.count;
    const struct string_row *row = TABLE_ROW(&pprof->strings, text_intern(text ? text : ""));
    if (pprof->strings.count > known) {
        AUTO_FREE char *escaped = text_escape(row->key);
        put_block(&pprof->message, PROFILE_STRING, escaped, strlen(escaped));
    }
    return (uint64_t)(row - pprof->strings.items);
}

/* Value types and labels are both pairs of strings. */
static void put_pair(struct pprof *pprof, struct bytes *message, unsigned field, const char *first,
                     const char *second)
{
    struct bytes pair = {0};
    put_number(&pair, PAIR_FIRST, string_index(pprof, first));
    put_number(&pair, PAIR_SECOND, string_index(pprof, second));
    put_part(message, field, &pair);
}

/* system_name is left out: if it equals the name, pprof strips the template arguments. */
static uint64_t function_id(struct pprof *pprof, const char *name, const struct location *location)
{
    size_t known = pprof->functions.count;
    const struct function_row *row =
        TABLE_ROW(&pprof->functions, {name, location->path, location->function_line});
    uint64_t id = (uint64_t)(row - pprof->functions.items) + 1;
    if (id > known) {
        struct bytes function = {0};
        put_number(&function, FUNCTION_ID, id);
        put_number(&function, FUNCTION_NAME, string_index(pprof, name));
        put_number(&function, FUNCTION_FILE, string_index(pprof, location->path));
        put_number(&function, FUNCTION_START_LINE, location->function_line);
        put_part(&pprof->message, PROFILE_FUNCTION, &function);
    }
    return id;
}

static uint64_t location_id(struct pprof *pprof, const struct call *calls, size_t count)
{
    size_t known = pprof->locations.count;
    const struct location_row *row = TABLE_ROW(&pprof->locations, {calls->location, count});
    uint64_t id = (uint64_t)(row - pprof->locations.items) + 1;
    if (id <= known)
        return id;

    struct bytes location = {0};
    put_number(&location, LOCATION_ID, id);
    if (calls->site) {
        put_number(&location, LOCATION_MAPPING, calls->site->module->id + 1);
        put_number(&location, LOCATION_ADDRESS, calls->site->address);
    }
    for (const struct call *call = calls; call < calls + count; call++) {
        struct bytes line = {0};
        put_number(&line, LINE_FUNCTION, function_id(pprof, call_label(call, false), call->location));
        put_number(&line, LINE_NUMBER, call->location->line);
        put_part(&location, LOCATION_LINE, &line);
    }
    put_part(&pprof->message, PROFILE_LOCATION, &location);
    return id;
}

static void put_stack(struct pprof *pprof, struct bytes *sample, const struct call_list *stack)
{
    const struct call *calls = stack->list.items;
    struct bytes ids = {0};
    for (size_t first = 0, after = 1; first < stack->list.count; first = after++) {
        while (after < stack->list.count && calls[after].site == calls[first].site &&
               calls[after].location == calls[after - 1].location + 1)
            after++;
        bytes_append_varint(&ids, location_id(pprof, &calls[first], after - first));
    }
    const struct call *placeholder = call_list_placeholder(stack);
    if (placeholder)
        bytes_append_varint(&ids, location_id(pprof, placeholder, 1));
    put_part(sample, SAMPLE_LOCATIONS, &ids);
}

static void put_labels(struct pprof *pprof, struct bytes *sample, const struct tally_key *key)
{
    /* As text: pprof would scale numbers, and show thread 4082 as 4.08k. */
    AUTO_FREE char *pid = text_format("%d", key->thread->process->pid);
    AUTO_FREE char *tid = text_format("%d", key->thread->tid);
    put_pair(pprof, sample, SAMPLE_LABEL, "process", key->thread->process->name);
    put_pair(pprof, sample, SAMPLE_LABEL, "pid", pid);
    put_pair(pprof, sample, SAMPLE_LABEL, "thread", key->thread->name);
    if (!thread_is_ended_tasks(key->thread))
        put_pair(pprof, sample, SAMPLE_LABEL, "tid", tid);
    put_pair(pprof, sample, SAMPLE_LABEL, "state", thread_state_name((enum thread_state)key->state));
    if (key->wait) {
        AUTO_FREE char *wait = wait_describe(key->wait);
        put_pair(pprof, sample, SAMPLE_LABEL, "waiting", wait);
    }
}

static void put_sample(struct pprof *pprof, const struct tally *tally, const struct call_list *calls)
{
    struct bytes sample = {0}, values = {0};
    put_stack(pprof, &sample, calls);
    bytes_append_varint(&values, tally->count);
    if (pprof->has_cpu_and_wall)
        bytes_append_varint(&values, filter_admits(ON_CPU, tally) ? tally->weight : 0);
    if (!pprof->measure.counts)
        bytes_append_varint(&values, tally->weight);
    put_part(&sample, SAMPLE_VALUES, &values);
    put_labels(pprof, &sample, &tally->key);
    put_part(&pprof->message, PROFILE_SAMPLE, &sample);
}

/* The last type is the one that pprof shows first, unless a default is named. */
static void put_types(struct pprof *pprof, const struct run_facts *run, enum state_filter states)
{
    struct bytes *message = &pprof->message;
    put_pair(pprof, message, PROFILE_SAMPLE_TYPE, "samples", "count");
    if (pprof->has_cpu_and_wall) {
        put_pair(pprof, message, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
        put_pair(pprof, message, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
        put_pair(pprof, message, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
        put_number(message, PROFILE_PERIOD, run->interval);
        put_number(message, PROFILE_DEFAULT_SAMPLE_TYPE,
                   string_index(pprof, states == ON_CPU ? "cpu" : "wall"));
    } else if (!pprof->measure.counts) {
        const char *unit = pprof->measure.is_time ? "nanoseconds" : "count";
        put_pair(pprof, message, PROFILE_SAMPLE_TYPE, pprof->measure.name, unit);
        put_pair(pprof, message, PROFILE_PERIOD_TYPE, pprof->measure.name, unit);
    }
}

/* A mapping of the whole address space tells pprof that its addresses are the file's own. */
static void put_mapping(struct pprof *pprof, const struct module *module)
{
    struct bytes mapping = {0};
    put_number(&mapping, MAPPING_ID, module->id + 1);
    put_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
    put_number(&mapping, MAPPING_FILE, string_index(pprof, module->path));
    put_number(&mapping, MAPPING_BUILD_ID, string_index(pprof, build_id_format(&module->build_id).text));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&mapping, field, true);
    put_part(&pprof->message, PROFILE_MAPPING, &mapping);
}

/* pprof takes the first mapping for the program. */
static void put_mappings(struct pprof *pprof, const struct profile *profile)
{
    const struct module *program = NULL;
    VECTOR_FOR_EACH (module, &profile->modules)
        if (!program && (*module)->kind == MODULE_FILE && !(*module)->is_system &&
            !strstr(module_name(*module), ".so"))
            put_mapping(pprof, program = *module);
    VECTOR_FOR_EACH (module, &profile->modules)
        if (*module != program)
            put_mapping(pprof, *module);
}

static void write_gzip(FILE *out, const struct bytes *content)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        xmalloc_failed(content->count);
    size_t room = libdeflate_gzip_compress_bound(compressor, content->count);
    AUTO_FREE void *packed = xmalloc(room);
    fwrite(packed, 1, libdeflate_gzip_compress(compressor, content->items, content->count, packed, room),
           out);
    libdeflate_free_compressor(compressor);
}

static struct error *write_pprof(FILE *out, const struct profile *profile, const struct view_options *options)
{
    struct pprof pprof = {.measure = measure_of(profile, options->states)};
    pprof.has_cpu_and_wall = !pprof.measure.counts && !profile->run.sampled_event;
    string_index(&pprof, ""); /* must be the first */
    put_types(&pprof, &profile->run, options->states);
    put_number(&pprof.message, PROFILE_TIME, profile->run.started_at);
    put_number(&pprof.message, PROFILE_DURATION, profile->run.duration);
    put_mappings(&pprof, profile);
    for (struct tally_walk walk = {profile, options->states}; walk_next(&walk);)
        put_sample(&pprof, walk.tally, walk.calls);
    VECTOR_FOR_EACH (note, &profile->notes)
        put_number(&pprof.message, PROFILE_COMMENT, string_index(&pprof, *note));
    write_gzip(out, &pprof.message);

    bytes_free(&pprof.message);
    TABLE_FREE(&pprof.strings);
    TABLE_FREE(&pprof.functions);
    TABLE_FREE(&pprof.locations);
    return NULL;
}

const struct format pprof_format = {
    .name = "pprof",
    .extensions = {".pb.gz", ".pprof"},
    .magic = "\x1f\x8b",
    .traits = FORMAT_IS_BINARY,
    .write = write_pprof,
};
