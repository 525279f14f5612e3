/* Samples as `perf script` prints them. The format has no quoting, and its readers split it with patterns. */
#include "hstack/analysis/label.h"
#include "hstack/analysis/stack_table.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/view/format.h"
#include "measure.h"

#include <inttypes.h>

typedef VECTOR(char *) frame_lines;

/* The text without spaces or semicolons. Readers would skip it if it began with a `reserved` character. */
static char *word(const char *text, const char *reserved)
{
    AUTO_FREE char *escaped = text_escape(*text ? text : "??");
    for (char *at = escaped; (at = strpbrk(at, " ;"));)
        *at = *at == ' ' ? '_' : ':';
    return text_format("%s%s", strchr(reserved, *escaped) ? "_" : "", escaped);
}

/* Readers take a parenthesis for the start of the parameters, and drop the rest of the name. They allow for
 * Go's `pkg.(*T).Method`. */
static char *without_inner_parentheses(const char *label)
{
    char *name = xstrdup(label);
    const char *receiver = strstr(name, ".("), *last = strrchr(name, ')');
    if (!last || (receiver && strstr(receiver, ").")))
        return name;
    const char *end = text_ends_with(name, "operator()") ? last - 1 : last + 1;
    for (char *at = name; at < end; at++)
        if (*at == '(' || *at == ')')
            *at = *at == '(' ? '{' : '}';
    return name;
}

static char *frame_text(const struct call *call)
{
    if (!call->site)
        return text_format("\t%16x %s ([unknown])\n", 0, call_label(call, false));
    const struct site *site = call->site;
    bool in_kernel = site->module->kind == MODULE_KERNEL;
    AUTO_FREE char *label = without_inner_parentheses(call_label(call, false));
    AUTO_FREE char *name = word(label, "(");
    AUTO_FREE char *module = word(in_kernel ? "[kernel.kallsyms]" : site->module->path, "");
    /* Readers cut off one offset, and the one in "libfoo.so+0x1a40" is part of the name. */
    char offset[24] = "";
    if (!call->location->function && !in_kernel)
        snprintf(offset, sizeof offset, "+0x%" PRIx64,
                 site->function_start ? call_offset(call) - site->function_start : 0);
    return text_format("\t%16" PRIx64 " %s%s (%s)\n", call->pc, name, offset, module);
}

static uint32_t frame_number(void *context, const struct call *call)
{
    frame_lines *lines = context;
    VECTOR_PUSH(lines, frame_text(call));
    return (uint32_t)lines->count - 1;
}

static struct error *write_perf_script(FILE *out, const struct profile *profile,
                                       const struct view_options *options)
{
    frame_lines lines = {0};
    CLEANUP(stack_table_free) struct stack_table table = {frame_number, &lines};
    AUTO_FREE size_t *by_trace = stack_table_add_all(&table, profile, options->states);
    struct measure measure = measure_of(profile, options->states);
    AUTO_FREE char *event = word(measure.name, "");
    AUTO_FREE char **names = xcalloc(profile->threads.count, sizeof *names);
    VECTOR_FOR_EACH (thread, &profile->threads)
        names[(*thread)->id] = word((*thread)->name, "#{");

    VECTOR_FOR_EACH (sample, &profile->samples) {
        if (!filter_admits(options->states, sample->tally) || ferror(out))
            continue;
        const struct thread *thread = sample->tally->key.thread;
        fprintf(out, "%s  %d/%d %5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " %s:\n", names[thread->id],
                thread->process->pid, thread->tid, sample->time / SECOND, sample->time % SECOND / MICROSECOND,
                measure_sample(measure, sample), event);
        const struct numbered_stack *stack = &table.stacks.items[by_trace[sample->tally->key.trace->id]];
        for (size_t i = 0; i < stack->depth; i++)
            fputs_unlocked(lines.items[stack->frames[i]], out);
        fputc('\n', out);
    }

    for (size_t i = 0; i < profile->threads.count; i++)
        free(names[i]);
    VECTOR_FOR_EACH (line, &lines)
        free(*line);
    VECTOR_FREE(&lines);
    return NULL;
}

const struct format perf_script_format = {
    .name = "perf-script",
    .traits = FORMAT_NEEDS_SAMPLES,
    .write = write_perf_script,
};
