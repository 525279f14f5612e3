/* Finds or creates the module for a mapping, so that each file is opened once. */
#include "hstack/symbolize/store.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/elf/member.h"
#include "hstack/symbolize/generated_code.h"
#include "hstack/symbolize/kallsyms.h"

#include <inttypes.h>

/* An open file is identified by fstat, and any other by its mapping or by its copy's build id. */
struct file_key {
    uint64_t device, inode;
    int64_t size;
    uint64_t modified_at, member_offset;
    const char *path; /* interned */
    struct build_id build_id;
};

struct stored_module {
    struct file_key key;
    struct module *module;
};

struct image_store {
    struct profile *profile;
    const struct debug_search *search;
    VECTOR(struct stored_module) entries;
    struct hash_index index;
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
    VECTOR_FREE(&store->entries);
    hash_index_free(&store->index);
    VECTOR_FOR_EACH (module, &store->profile->modules) {
        image_close(TAKE((*module)->image));
        generated_code_free(TAKE((*module)->generated));
        kallsyms_free(TAKE((*module)->kallsyms));
    }
    free(store);
}

struct profile *image_store_profile(const struct image_store *store)
{
    return store->profile;
}

const struct debug_search *image_store_search(const struct image_store *store)
{
    return store->search;
}

static void set_image(struct image_store *store, struct module *module, struct image *image)
{
    module->image = image;
    module->build_id = image->build_id;
    image->module = module;
    image->search = store->search;
}

static uint64_t hash_key(const struct file_key *key)
{
    return hash_mix(hash_mix(key->device, key->inode), (uintptr_t)key->path);
}

static bool keys_equal(const struct file_key *a, const struct file_key *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->modified_at == b->modified_at && a->member_offset == b->member_offset && a->path == b->path &&
           build_id_equal(&a->build_id, &b->build_id);
}

static struct module *find(struct image_store *store, const struct file_key *key)
{
    size_t found =
        HASH_INDEX_LOOKUP(&store->index, hash_key(key), i, keys_equal(&store->entries.items[i].key, key));
    return found == HASH_INDEX_NONE ? NULL : store->entries.items[found].module;
}

static struct module *add(struct image_store *store, const struct file_key *key, struct address_space *space,
                          const struct mapping *mapping, struct image *image)
{
    AUTO_FREE char *member =
        key->member_offset ? text_format("%s!%#" PRIx64, mapping->path, key->member_offset) : NULL;
    struct module *module = profile_add_module(store->profile, MODULE_FILE, member ?: mapping->path);
    module->root = space->root;
    module->build_id = mapping->build_id;
    if (image) {
        set_image(store, module, image);
        module->modified_at = clock_nanoseconds(image->status.st_mtim);
    }
    HASH_INDEX_FIND(&store->index, hash_key(key), store->entries.count, i,
                    keys_equal(&store->entries.items[i].key, key));
    VECTOR_PUSH(&store->entries, (struct stored_module){*key, module});
    return module;
}

static struct module *module_of_file(struct image_store *store, struct address_space *space,
                                     const struct mapping *mapping, int file)
{
    AUTO_CLOSE int fd = file;
    struct stat status = {0};
    fstat(fd, &status);
    struct file_key key = {status.st_dev, status.st_ino, status.st_size, clock_nanoseconds(status.st_mtim),
                           elf_member_offset(fd, &space->maps, mapping)};
    struct module *module = find(store, &key);
    return module ? module : add(store, &key, space, mapping, image_open_at(take_fd(&fd), key.member_offset));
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
    struct file_key key = {mapping->device, mapping->inode, .path = mapping->path,
                           .build_id = mapping->build_id};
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
    set_image(store, module, image);
    return true;
}
