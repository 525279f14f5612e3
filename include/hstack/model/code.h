/* The code that stacks pass through: modules, the addresses seen in them, and what those mean. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/model/maps.h"
#include "hstack/model/target_root.h"

enum module_kind {
    MODULE_FILE,      /* an ELF file, or the vdso */
    MODULE_ANONYMOUS, /* one process's generated code, and addresses outside any mapping */
    MODULE_KERNEL,
    MODULE_RUNTIME, /* one process's code in another language; its sites come with their locations */
};

/* One file is one module, however many processes map it. */
struct module {
    uint32_t id; /* its index in the profile; as is every other `id` in the model */
    enum module_kind kind;
    const char *path; /* interned, as the target sees it */
    struct build_id build_id;
    const struct target_root *root; /* of the first process seen to map it; may be NULL */
    uint64_t modified_at;           /* of its file, by CLOCK_REALTIME; 0 if unknown */
    bool is_system;                 /* libc and its like, or the kernel: hot lines show the caller first */
    bool is_injected;               /* a file that `perf inject --jit` has made of one generated function */
    pid_t pid, inner_pid;           /* MODULE_ANONYMOUS: the process whose perf map names its code */
    const char *problem;            /* interned: why its file or debug file was not used; or NULL */

    struct image *image;              /* NULL if the file is not available */
    struct generated_code *generated; /* MODULE_ANONYMOUS: NULL until first used */
    struct kallsyms *kallsyms;        /* MODULE_KERNEL: NULL until first used */
    VECTOR(struct site *) sites;
};

/* All texts are interned and unescaped. */
struct location {
    const char *function;   /* demangled and qualified, with no parameters and no spaces; NULL if unknown */
    const char *file;       /* as it was given to the compiler; NULL if unknown */
    const char *path;       /* the same, joined to the folder of the build */
    uint32_t line;          /* 0 if unknown */
    uint32_t function_line; /* where the function is declared; 0 if unknown */
};

/* Inlined calls first, the function that holds them last. */
typedef VECTOR(struct location) location_list;

/* One distinct address of a module. It caches the unwind rule and the locations. */
struct site {
    uint64_t address; /* an ELF virtual address; in a caller, the return address minus 1 */
    struct module *module;
    struct unwind_rule *rule; /* unwind/ fills it; one allocation */
    uint32_t id;

    /* Filled by site_resolve, or by a recording. */
    uint32_t location_count;    /* 0 until then, and at least 1 after */
    struct location *locations; /* inlined calls first, the function that holds them last */
    uint64_t function_start;    /* from a symbol or the unwind table; 0 if unknown */

    enum { MAIN_UNCHECKED, MAIN_OUTSIDE, MAIN_INSIDE } main; /* for a site that has no locations */
};

struct profile;

/* A new site at the same address, for generated code that has replaced other code. From now on, profile_site
 * gives that one. */
struct site *site_replace(struct profile *profile, const struct site *old);

/* The last part of its path. */
const char *module_name(const struct module *module);

/* Sets the module's `problem`, unless it has one. `module` may be NULL. */
void module_report(struct module *module, const char *format, ...) PRINTF_LIKE(2);
