#include "hstack/symbolize/store.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/kallsyms.h"
#include "hstack/symbolize/perf_map.h"

#include <uthash.h>

/* A file is known by its inode; a copy from memory by its build id; a lost file by what its mapping says. */
struct file_key {
    uint64_t device, inode;
    int64_t size;
    struct timespec modified;
    const char *path;
    struct build_id build_id;
};

struct entry {
    struct file_key key;
    struct module *module;
    UT_hash_handle hh;
};

struct image_store {
    struct profile *profile;
    const struct debug_search *search;
    struct entry *entries;
    struct module *kernel;
};

struct image_store *image_store_new(struct profile *profile, const struct debug_search *search)
{
    return NEW(struct image_store, .profile = profile, .search = search);
}

void image_store_free(struct image_store *store)
{
    if (!store)
        return;
    struct entry *entry = store->entries;
    HASH_CLEAR(hh, store->entries);
    while (entry) {
        AUTO_FREE struct entry *done = entry;
        entry = done->hh.next;
    }
    VECTOR_FOR_EACH (module, &store->profile->modules) {
        image_close(TAKE((*module)->image));
        perf_map_free(TAKE((*module)->perf_map));
        kallsyms_free(TAKE((*module)->kallsyms));
    }
    free(store);
}

struct profile *image_store_profile(const struct image_store *store)
{
    return store->profile;
}

static void give_image(struct image_store *store, struct module *module, struct image *image)
{
    module->image = image;
    module->build_id = image->build_id;
    image->module = module;
    image->search = store->search;
}

static struct module *find(struct image_store *store, const struct file_key *key)
{
    struct entry *entry;
    HASH_FIND(hh, store->entries, key, sizeof *key, entry);
    return entry ? entry->module : NULL;
}

static struct module *add(struct image_store *store, const struct file_key *key, struct address_space *space,
                          const struct mapping *mapping, struct image *image)
{
    struct module *module = profile_add_module(store->profile, MODULE_FILE, mapping->path);
    module->root = space->root;
    module->build_id = mapping->build_id;
    if (image) {
        give_image(store, module, image);
        module->modified_at = clock_nanoseconds(image->status.st_mtim);
    }
    struct entry *entry = NEW(struct entry, .module = module);
    memcpy(&entry->key, key, sizeof *key);
    HASH_ADD(hh, store->entries, key, sizeof *key, entry);
    return module;
}

static struct module *module_of_file(struct image_store *store, struct address_space *space,
                                     const struct mapping *mapping, int file)
{
    AUTO_CLOSE int fd = file;
    struct stat status = {0};
    fstat(fd, &status);
    struct file_key key;
    memset(&key, 0, sizeof key); /* its padding is hashed too */
    key.device = status.st_dev;
    key.inode = status.st_ino;
    key.size = status.st_size;
    key.modified = status.st_mtim;
    struct module *module = find(store, &key);
    return module ? module : add(store, &key, space, mapping, image_open(take_fd(&fd)));
}

static const struct mapping *first_mapping_of(const struct address_space *space,
                                              const struct mapping *mapping)
{
    const struct mapping *at = maps_find(&space->maps, mapping->start);
    for (size_t i = at ? (size_t)(at - space->maps.list.items) + 1 : 0; i-- > 0;) {
        const struct mapping *earlier = &space->maps.list.items[i];
        if (earlier->offset == 0 && earlier->path == mapping->path && earlier->inode == mapping->inode)
            return earlier;
    }
    return NULL;
}

static struct module *module_of_memory(struct image_store *store, struct address_space *space,
                                       const struct mapping *mapping, const char *why_not)
{
    struct file_key key;
    memset(&key, 0, sizeof key);
    key.device = mapping->device;
    key.inode = mapping->inode;
    key.path = mapping->path;
    key.build_id = mapping->build_id;
    struct module *module = key.inode || key.build_id.size ? find(store, &key) : NULL;
    if (module)
        return module;

    const struct mapping *first = first_mapping_of(space, mapping);
    struct image *image = first ? image_copy(space, first->start) : NULL;
    if (image && !key.inode)
        key.build_id = image->build_id;
    module = find(store, &key);
    if (module) {
        image_close(image);
        return module;
    }
    module = add(store, &key, space, mapping, image);
    module->problem = text_intern(why_not);
    return module;
}

struct module *image_store_module(struct image_store *store, struct address_space *space,
                                  const struct mapping *mapping)
{
    const char *why_not = NULL;
    int fd = space->operations->open_mapping(space, mapping, &why_not);
    return fd >= 0 ? module_of_file(store, space, mapping, fd)
                   : module_of_memory(store, space, mapping, why_not);
}

struct module *image_store_kernel(struct image_store *store)
{
    if (!store->kernel)
        store->kernel = profile_add_module(store->profile, MODULE_KERNEL, "[kernel]");
    return store->kernel;
}

bool image_store_attach(struct image_store *store, struct module *module, int fd)
{
    struct image *image = fd >= 0 ? image_open(fd) : NULL;
    if (!image || !module->build_id.size || !build_id_equal(&image->build_id, &module->build_id)) {
        image_close(image);
        return false;
    }
    image_close(module->image);
    give_image(store, module, image);
    return true;
}
