/* Chooses the lines of source that the page includes. */
#include "source.h"

#include "hstack/base/text.h"

static size_t indentation(const char *line)
{
    return strspn(line, " ");
}

/* Braces, directives, comments, labels and the end of its parameters may stand at a function's own margin. */
static bool is_inside_function(const char *line, size_t margin)
{
    const char *text = line + indentation(line);
    bool is_label = text_ends_with(text, ":") && !strchr(text, ' ');
    return indentation(line) > margin || !*text || strchr("{#/)", *text) || is_label;
}

/* Debug information tells where a function starts, but not where it ends. Braces in strings and comments
 * can upset a count of braces, and indentation varies with style, so the two must agree. */
struct function_extent page_function_extent(const struct source_file *file, uint32_t first)
{
    size_t margin = indentation(source_file_line(file, first));
    long depth = 0;
    uint32_t number = first;
    for (const char *line; (line = source_file_line(file, number)); number++) {
        for (const char *at = line; *at; at++)
            depth += (*at == '{') - (*at == '}');
        if (depth <= 0 && strchr(line, '}'))
            return (struct function_extent){number, indentation(line) == margin};
        if (number > first && !is_inside_function(line, margin))
            break;
    }
    return (struct function_extent){number - 1, false};
}

/* False if the line is not in the function, as when it comes from another file than the declaration. */
static bool extend_excerpt(struct page_excerpt *excerpt, const struct source_file *file, uint32_t line)
{
    if (!excerpt->extent.limit)
        excerpt->extent = page_function_extent(file, excerpt->key.first);
    if (line > excerpt->extent.limit)
        return false;
    excerpt->last = MAX(excerpt->last, excerpt->extent.is_end ? excerpt->extent.limit : line);
    return true;
}

static long add_frame(struct page_source *source, const struct page_frame *frame)
{
    const struct location *location = frame->call.location;
    struct page_file *file = TABLE_ROW(&source->files, {frame->call.site->module, frame->key.path});
    long number = file - source->files.items;
    file->name = basename(location->file);
    if (source->cache && !file->source) {
        file->source = source_cache_file(source->cache, file->key.module, location);
        file->is_shown = xcalloc(file->source->lines.count, sizeof *file->is_shown);
    }
    if (!file->source || !source_file_line(file->source, location->line))
        return number;

    uint32_t first = location->function_line, line = location->line;
    if (!first || first > line ||
        !extend_excerpt(TABLE_ROW(&source->excerpts, {frame->name, number, first}), file->source, line)) {
        struct page_excerpt *alone = TABLE_ROW(&source->excerpts, {frame->name, number, line});
        alone->last = MAX(alone->last, line);
    }
    return number;
}

struct page_source page_source_collect(const struct page_stacks *stacks, const struct source_options *options)
{
    struct page_source source = {.cache = options->disabled ? NULL : source_cache_new(options),
                                 .frame_files = xcalloc(stacks->frames.count, sizeof(long))};
    for (size_t i = 0; i < stacks->frames.count; i++) {
        const struct page_frame *frame = &stacks->frames.items[i];
        bool has_line = frame->key.path && !frame->only_in_baseline;
        source.frame_files[i] = has_line ? add_frame(&source, frame) : PAGE_NONE;
    }
    VECTOR_FOR_EACH (excerpt, &source.excerpts)
        for (long line = excerpt->key.first; line <= excerpt->last; line++)
            source.files.items[excerpt->key.file].is_shown[line - 1] = true;
    return source;
}

void page_source_free(struct page_source *source)
{
    VECTOR_FOR_EACH (file, &source->files)
        free(file->is_shown);
    TABLE_FREE(&source->files);
    TABLE_FREE(&source->excerpts);
    free(source->frame_files);
    if (source->cache)
        source_cache_free(source->cache);
}
