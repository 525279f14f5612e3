/* The source code that the HTML page includes: that of the sampled functions only. */
#pragma once

#include "hstack/analysis/source_text.h"
#include "stacks.h"

struct page_file {
    struct {
        const struct module *module;
        const char *path;
    } key;
    const char *name;
    const struct source_file *source; /* NULL with --no-source */
    bool *is_shown;                   /* for each of its lines */
};

struct function_extent {
    uint32_t limit; /* no later line can belong to the function */
    bool is_end;    /* that line is certainly its closing brace */
};

/* The lines of one function. */
struct page_excerpt {
    struct {
        long name, file; /* a text, and a page_file */
        long first;
    } key;
    long last; /* 0 if it has none */
    struct function_extent extent;
};

struct page_source {
    struct source_cache *cache;
    TABLE(struct page_file) files;
    TABLE(struct page_excerpt) excerpts;
    long *frame_files; /* for each frame its file, or PAGE_NONE */
};

struct page_source page_source_collect(const struct page_stacks *stacks,
                                       const struct source_options *options);
void page_source_free(struct page_source *source);

struct function_extent page_function_extent(const struct source_file *file, uint32_t first);
