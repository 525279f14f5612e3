/* The program and its libraries as the auxiliary vector and the dynamic linker list them. A core needs this
 * where its NT_FILE note is missing, or names a file that cannot be found. */
#pragma once

#include "hstack/elf/core_file.h"
#include "hstack/os/saved_files.h"

struct loaded_object {
    uint64_t bias;
    uint64_t dynamic; /* the address of its dynamic section; 0 if it has none */
    const char *path; /* interned */
};

typedef VECTOR(struct loaded_object) loaded_objects;

/* Where a core's files are looked for. */
struct core_search {
    const struct core_file *core;
    struct saved_files *files;
    const char *folder; /* of the core; or NULL */
};

/* As saved_files_open. A relative path is tried from the current folder, and then from the core's. `path`
 * gets the one that led to the file. */
int core_search_open(const struct core_search *search, struct wanted_file wanted, const char **path,
                     const char **why_not);

/* `listed` is the program's path in the NT_FILE note, or NULL. Adds its mappings to `mappings`, unless that
 * is NULL. The result has no path if the program's headers cannot be found. */
struct loaded_object loaded_program(const struct core_search *search, const char *listed,
                                    mapping_list *mappings);

/* The libraries in the link map. `space` must hold the program. */
loaded_objects loaded_libraries(const struct core_file *core, struct address_space *space,
                                const struct loaded_object *program);

void loaded_library_map(const struct core_search *search, const struct loaded_object *library,
                        mapping_list *mappings);
