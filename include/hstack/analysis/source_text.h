/* The text of source files. */
#pragma once

#include "hstack/model/code.h"

struct source_options {
    bool disabled;
    VECTOR(const char *) folders; /* --source-dir */
};

enum source_status {
    SOURCE_FOUND,
    SOURCE_NEWER, /* changed after the binary was built: its lines may have moved */
    SOURCE_MISSING,
};

struct source_file {
    enum source_status status;
    VECTOR(char *) lines; /* line 1 first; escaped as by text_escape, with tabs expanded and no line ends */
};

struct source_cache;

struct source_cache *source_cache_new(const struct source_options *options);
void source_cache_free(struct source_cache *cache);

/* Never NULL; the cache owns it. Outside the given folders, only files that the target's user may read. */
const struct source_file *source_cache_file(struct source_cache *cache, const struct module *module,
                                            const struct location *location);

/* NULL if the file has no such line. */
const char *source_file_line(const struct source_file *file, uint32_t line);

/* "found", "newer" or "missing". */
const char *source_status_name(enum source_status status);
