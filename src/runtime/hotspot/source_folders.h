/* A class file names its source file, but no folder. This finds the file where projects keep them. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/address_space.h"

struct source_path_row {
    const char *key, *found;
};

/* All zeros is a valid initial value. */
struct java_sources {
    bool has_folders;
    VECTOR(const char *) folders; /* interned, as the target sees them */
    TABLE(struct source_path_row) paths;
};

/* The whole path of a file such as "com/shop/Cart.java", or that as it is. Both are interned. */
const char *java_source_path(struct java_sources *sources, const struct address_space *space,
                             const char *path);
void java_sources_free(struct java_sources *sources);
