/* Attaches this machine's binaries and debug files to the modules of a recording. */
#include "binaries.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/os/saved_files.h"
#include "hstack/os/saved_root.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <errno.h>
#include <fcntl.h>

/* Each root may hold a descriptor. Any further user gets the rights of UNPRIVILEGED_USER. */
enum { MOST_USERS = 256 };

struct user_root {
    uint64_t key; /* the uid */
    const struct target_root *root;
};

struct binaries {
    struct saved_files files; /* its root is that of UNPRIVILEGED_USER */
    struct image_store *store;
    const struct saved_options *options;
    int recording;
    bool adds_names; /* only if options name more files: a plain run must not depend on this machine */
    TABLE(struct user_root) roots;
    VECTOR(bool) searched; /* by module */
    struct build_id exe_id;
};

static const struct target_root *root_of(struct binaries *binaries, uid_t uid)
{
    const struct user_root *known = TABLE_FIND(&binaries->roots, uid);
    if (known)
        return known->root;
    const struct target_root *root = binaries->files.root;
    if (uid != UNPRIVILEGED_USER && binaries->roots.count < MOST_USERS) {
        error_free(saved_root_add(binaries->files.profile, binaries->recording, uid,
                                  binaries->options->sysroot, &root));
        TABLE_ROW(&binaries->roots, uid)->root = root;
    }
    return root;
}

static struct error *identify_exe(const char *path, struct build_id *id)
{
    struct image *image = image_open(file_open_regular(AT_FDCWD, path));
    if (!image)
        return error_new(ENOEXEC, "--exe %s: not an ELF file", path);
    *id = image->build_id;
    image_close(image);
    return NULL;
}

struct error *binaries_open(struct profile *profile, struct image_store *store, int fd,
                            const struct saved_options *options, struct binaries **out)
{
    const struct debug_search *search = options->search;
    struct binaries *binaries = *out =
        NEW(struct binaries, .store = store, .options = options, .recording = saved_original(options, fd));
    binaries->adds_names =
        options->exe || options->sysroot || (search && (search->folders.count || search->debuginfod));
    struct error *error = saved_files_init(&binaries->files, profile, saved_original(options, fd),
                                           UNPRIVILEGED_USER, options->exe, options->sysroot);
    return error || !options->exe ? error : identify_exe(options->exe, &binaries->exe_id);
}

void binaries_free(struct binaries *binaries)
{
    TABLE_FREE(&binaries->roots);
    VECTOR_FREE(&binaries->searched);
    free(binaries);
}

/* Returns what is wrong with the file, or NULL. The view itself reports a missing binary. */
static const char *attach_binary(struct binaries *binaries, struct module *module)
{
    if (module->build_id.size == 0)
        return "it has no build id, so no file can be known to be the one that was recorded";
    struct mapping mapping = {.path = module->path, .build_id = module->build_id};
    enum file_problem problem = FILE_USABLE;
    int fd = saved_files_find(&binaries->files, &(struct wanted_file){&mapping, .only_root = module->root},
                              &problem);
    if (problem == FILE_UNREADABLE)
        return "you, the recording's owner or the recorded user may not read it. Name a copy with --exe";
    if (problem == FILE_MISSING || (fd >= 0 && image_store_attach(binaries->store, module, fd)))
        return NULL;
    return "the file there now has another build id. Name the recorded one with --exe or --sysroot";
}

void binaries_add_module(struct binaries *binaries, struct module *module, uid_t user, bool had_own_root)
{
    /* A user in a container, even root, has no rights to this machine's files. */
    module->root = root_of(binaries, had_own_root && !binaries->options->sysroot ? UNPRIVILEGED_USER : user);
    while (binaries->searched.count <= module->id)
        VECTOR_PUSH(&binaries->searched, false);
    if (module->kind != MODULE_FILE || !(binaries->options->exe || binaries->options->needs_binaries))
        return;
    const char *why_not = attach_binary(binaries, module);
    if (why_not && binaries->options->needs_binaries)
        module->problem = text_intern(why_not);
}

/* An attached binary leads to its debug file. Without the binary, the debug file is attached instead. */
static bool has_image(struct binaries *binaries, struct module *module)
{
    bool *searched = &binaries->searched.items[module->id];
    if (*searched || module->kind != MODULE_FILE || module->build_id.size == 0)
        return module->image;
    *searched = true;
    if (!module->image)
        attach_binary(binaries, module);
    if (!module->image)
        image_store_attach(binaries->store, module,
                           debug_file_open_for_module(module, binaries->options->search));
    return module->image;
}

static int name_quality(const struct site *site)
{
    return 2 * (site->locations[0].function != NULL) + (site->locations[0].line != 0);
}

bool binaries_improve_site(struct binaries *binaries, struct site *site)
{
    bool is_complete = site->locations[0].function && site->locations[0].line;
    if (!binaries->adds_names || is_complete || !has_image(binaries, site->module))
        return false;
    struct site fresh = {.address = site->address, .module = site->module, .id = site->id};
    site_resolve(&fresh);
    bool is_better = name_quality(&fresh) > name_quality(site);
    free(is_better ? site->locations : fresh.locations);
    if (!is_better)
        return false;
    site->locations = fresh.locations;
    site->location_count = fresh.location_count;
    site->function_start = fresh.function_start ? fresh.function_start : site->function_start;
    return true;
}

void binaries_name_site(struct binaries *binaries, struct site *site)
{
    /* This machine's kallsyms and perf maps do not apply to the recorded run. */
    if (has_image(binaries, site->module))
        site_resolve(site);
    else
        site->locations = xcalloc(site->location_count = 1, sizeof *site->locations);
}

struct error *binaries_check_exe(const struct binaries *binaries)
{
    const struct saved_options *options = binaries->options;
    if (!options->exe || binaries->files.exe_was_used)
        return NULL;
    if (binaries->exe_id.size == 0)
        return error_new(EINVAL, "--exe %s was not used: it has no build id to match with %s", options->exe,
                         options->path);
    return error_new(
        EINVAL,
        "--exe %s was not used: no binary in %s has its build id, %s. Name the build that was recorded.",
        options->exe, options->path, build_id_format(&binaries->exe_id).text);
}
