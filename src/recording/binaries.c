#include "binaries.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/saved_root.h"
#include "hstack/os/target_root.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <errno.h>
#include <fcntl.h>

/* Each origin may hold a descriptor. Users beyond these count as a stranger. */
enum { MOST_USERS = 256 };

struct user {
    uid_t uid;
    const struct target_root *root;
};

struct binaries {
    struct image_store *store;
    const struct recording_options *options;
    int recording;
    bool improves; /* the user named more files, so that a plain run never depends on this machine */
    VECTOR(struct user) users;
    VECTOR(bool) sought; /* by module: its files have been looked for */
    struct build_id exe_id;
    bool exe_used;
};

static struct error *add_user(struct binaries *binaries, uid_t uid)
{
    struct user user = {uid};
    struct error *error = saved_root_add(image_store_profile(binaries->store), binaries->recording, uid,
                                         binaries->options->sysroot, &user.root);
    if (!error)
        VECTOR_PUSH(&binaries->users, user);
    return error;
}

static const struct target_root *root_of(struct binaries *binaries, uid_t uid)
{
    VECTOR_FOR_EACH (user, &binaries->users)
        if (user->uid == uid)
            return user->root;
    size_t next = binaries->users.count;
    if (next < MOST_USERS)
        error_free(add_user(binaries, uid));
    return binaries->users.items[next < binaries->users.count ? next : 0].root;
}

static struct error *identify_exe(const char *path, struct build_id *id)
{
    int fd = file_open_regular(AT_FDCWD, path);
    if (fd < 0)
        return error_from_errno("--exe %s", path);
    struct image *image = image_open(fd);
    if (!image)
        return error_new(ENOEXEC, "--exe %s: not an ELF file", path);
    *id = image->build_id;
    image_close(image);
    return NULL;
}

struct error *binaries_open(struct image_store *store, int fd, const struct recording_options *options,
                            struct binaries **out)
{
    const struct debug_search *search = options->search;
    struct binaries *binaries = *out =
        NEW(struct binaries, .store = store, .options = options, .recording = fd);
    binaries->improves =
        options->exe || options->sysroot || (search && (search->folders.count || search->debuginfod));
    struct error *error = add_user(binaries, UNPRIVILEGED_USER);
    return error || !options->exe ? error : identify_exe(options->exe, &binaries->exe_id);
}

void binaries_free(struct binaries *binaries)
{
    VECTOR_FREE(&binaries->users);
    VECTOR_FREE(&binaries->sought);
    free(binaries);
}

/* Gives what is wrong with the file, or NULL. That a binary is absent, the view says itself. */
static const char *attach_binary(struct binaries *binaries, struct module *module)
{
    if (module->build_id.size == 0)
        return "it has no build id, so no file can be known to be the one that was recorded";
    if (build_id_equal(&module->build_id, &binaries->exe_id) &&
        image_store_attach(binaries->store, module, file_open_regular(AT_FDCWD, binaries->options->exe))) {
        binaries->exe_used = true;
        return NULL;
    }
    if (module->path[0] != '/')
        return NULL;
    int fd = target_root_open_as_owner(module->root, module->path);
    if (fd < 0 && errno == EACCES)
        return "you, the recording's owner or the recorded user may not read it. Name a copy with --exe";
    if (fd < 0)
        return NULL;
    if (!image_store_attach(binaries->store, module, fd))
        return "the file there now has another build id. Name the recorded one with --exe or --sysroot";
    return NULL;
}

void binaries_add_module(struct binaries *binaries, struct module *module, uid_t user, bool had_own_root)
{
    /* Root in a container could read the container's files, which says nothing of ours. */
    module->root = root_of(binaries, had_own_root && !binaries->options->sysroot ? UNPRIVILEGED_USER : user);
    while (binaries->sought.count <= module->id)
        VECTOR_PUSH(&binaries->sought, false);
    if (module->kind != MODULE_FILE || !(binaries->options->exe || binaries->options->needs_binaries))
        return;
    const char *why_not = attach_binary(binaries, module);
    if (why_not && binaries->options->needs_binaries)
        module->problem = text_intern(why_not);
}

/* A binary finds its own debug file. Without one, the debug file takes its place. */
static bool has_image(struct binaries *binaries, struct module *module)
{
    bool *sought = &binaries->sought.items[module->id];
    if (*sought || module->kind != MODULE_FILE || module->build_id.size == 0)
        return module->image;
    *sought = true;
    if (!module->image)
        attach_binary(binaries, module);
    if (!module->image)
        image_store_attach(binaries->store, module,
                           debug_file_open_for_module(module, binaries->options->search));
    return module->image;
}

static int knowledge(const struct site *site)
{
    return 2 * (site->locations[0].function != NULL) + (site->locations[0].line != 0);
}

bool binaries_improve_site(struct binaries *binaries, struct site *site)
{
    bool is_complete = site->locations[0].function && site->locations[0].line;
    if (!binaries->improves || is_complete || !has_image(binaries, site->module))
        return false;
    struct site fresh = {.address = site->address, .module = site->module, .id = site->id};
    site_resolve(&fresh);
    bool is_better = knowledge(&fresh) > knowledge(site);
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
    /* This machine's kernel and perf maps say nothing of the recorded ones. */
    if (has_image(binaries, site->module))
        site_resolve(site);
    else
        site->locations = xcalloc(site->location_count = 1, sizeof *site->locations);
}

struct error *binaries_check_exe(const struct binaries *binaries)
{
    const struct recording_options *options = binaries->options;
    if (!options->exe || binaries->exe_used)
        return NULL;
    if (binaries->exe_id.size == 0)
        return error_new(EINVAL, "--exe %s was not used: it has no build id to match with %s", options->exe,
                         options->path);
    return error_new(
        EINVAL,
        "--exe %s was not used: no binary in %s has its build id, %s. Name the build that was recorded.",
        options->exe, options->path, build_id_format(&binaries->exe_id).text);
}
