/* Caches the module and load bias of each executable mapping, and detects when a file's code is replaced. */
#include "hstack/symbolize/code_map.h"

#include "hstack/base/clock.h"
#include "hstack/base/search.h"
#include "hstack/symbolize/generated_code.h"
#include "moved_text.h"

/* Enough of a file's start to hold its build id. */
enum { FINGERPRINT_SIZE = 1024 };

/* Of thousands of libraries, only those of the latest snapshots are checked before the next. */
enum { RECENT_REGIONS = 64 };

struct cached_region {
    struct code_region region;
    enum { HEADER_UNSEEN, HEADER_MATCHED, HEADER_NOT_MAPPED } header;
    uint64_t confirmed_in; /* the call of code_map_confirm that last checked it */
};

/* By the start of a file's first mapping. */
struct module_base {
    uint64_t start;
    struct module *module;
};

struct code_map {
    struct image_store *store;
    struct profile *profile;
    struct address_space *space;
    struct module *anonymous;
    uint64_t time;
    struct code_map_attachment *attachment;

    unsigned generation;
    VECTOR(struct cached_region) regions; /* sorted; only those that were asked for */
    struct cached_region *latest;
    VECTOR(struct module_base) files;

    uint64_t missed_address, missed_at;
    uint64_t confirmations;
    bool has_seen_change;
};

struct code_map *code_map_new(struct image_store *store, struct address_space *space)
{
    return NEW(struct code_map, .store = store, .profile = image_store_profile(store), .space = space);
}

void code_map_free(struct code_map *map)
{
    if (!map)
        return;
    if (map->attachment)
        map->attachment->release(map->attachment);
    VECTOR_FREE(&map->regions);
    VECTOR_FREE(&map->files);
    free(map);
}

struct address_space *code_map_space(const struct code_map *map)
{
    return map->space;
}

struct profile *code_map_profile(const struct code_map *map)
{
    return map->profile;
}

struct image_store *code_map_store(const struct code_map *map)
{
    return map->store;
}

struct code_map_attachment **code_map_attachment(struct code_map *map)
{
    return &map->attachment;
}

static struct module *anonymous_module(struct code_map *map)
{
    if (!map->anonymous) {
        map->anonymous = profile_add_module(map->profile, MODULE_ANONYMOUS, "[anonymous]");
        map->anonymous->root = map->space->root;
        map->anonymous->pid = map->space->pid;
        map->anonymous->inner_pid = map->space->inner_pid;
    }
    return map->anonymous;
}

/* Segments may share a page of the file, so an executable mapping prefers an executable segment. */
static bool mapping_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias)
{
    bool found = false;
    VECTOR_FOR_EACH (segment, &image->segments) {
        bool is_code = mapping->executable && segment->p_flags & PF_X;
        if ((found && !is_code) || !image_segment_is_mapped(image, segment, mapping, bias))
            continue;
        found = true;
        if (is_code)
            break;
    }
    return found;
}

static const GElf_Phdr *loaded_segment(const struct image *image, uint64_t address)
{
    VECTOR_FOR_EACH (segment, &image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

static void clear_cache(struct code_map *map)
{
    map->regions.count = map->files.count = 0;
    map->latest = NULL;
    map->generation = map->space->generation;
}

static struct module *module_starting_at(struct code_map *map, const struct mapping *mapping)
{
    if (map->generation != map->space->generation)
        clear_cache(map);
    VECTOR_FOR_EACH (file, &map->files)
        if (file->start == mapping->start)
            return file->module;
    struct module_base file = {mapping->start, image_store_module(map->store, map->space, mapping)};
    return VECTOR_PUSH(&map->files, file)->module;
}

struct module *code_map_data_module(struct code_map *map, uint64_t address, uint64_t *bias)
{
    enum { MOST_MAPPINGS_OF_A_FILE = 16 };
    const struct mapping *first = map->space->maps.list.items, *at = maps_find(&map->space->maps, address);
    if (!at)
        return NULL;
    /* .bss and remapped code have no file, so look back for the start of one. */
    for (size_t back = 0; back <= MIN((size_t)(at - first), MOST_MAPPINGS_OF_A_FILE); back++) {
        const struct mapping *mapping = at - back;
        if (mapping->offset != 0 || !mapping_has_file(mapping))
            continue;
        /* lld's small files map their first page several times: only the first gives the bias. */
        if (mapping > first && mapping[-1].path == mapping->path && mapping[-1].offset == 0)
            continue;
        bool has_code = false;
        for (const struct mapping *part = mapping; part <= at && !has_code; part++)
            has_code = part->executable;
        struct module *module = has_code ? module_starting_at(map, mapping) : NULL;
        if (module && module->image && mapping_bias(module->image, mapping, bias) &&
            loaded_segment(module->image, address - *bias))
            return module;
        return NULL;
    }
    return NULL;
}

static bool memory_equals_file(struct code_map *map, const struct image *image, uint64_t bias,
                               uint64_t address)
{
    uint8_t live[FINGERPRINT_SIZE];
    size_t size;
    const uint8_t *bytes = image_is_intact(image) ? image_bytes(image, address, &size) : NULL;
    return bytes && address_space_read(map->space, bias + address, live, MIN(size, sizeof live)) &&
           memcmp(live, bytes, MIN(size, sizeof live)) == 0;
}

static struct code_region region_of_mapping(struct code_map *map, const struct mapping *mapping)
{
    struct code_region region = {mapping->start, mapping->end, mapping->start - mapping->offset};
    bool has_file = mapping_has_file(mapping);
    bool may_be_moved =
        !has_file || (mapping->path[0] == '/' && (mapping->deleted || map->space->operations->read) &&
                      !mapping_has_siblings(&map->space->maps, mapping));
    uint64_t bias;
    const struct mapping *owner = may_be_moved ? moved_text_find_owner(map->space, mapping, &bias) : NULL;
    if (owner)
        return (struct code_region){mapping->start, mapping->end, bias,
                                    image_store_module(map->store, map->space, owner)};
    if (has_file) {
        region.module = image_store_module(map->store, map->space, mapping);
        const struct image *image = region.module->image;
        /* A JIT may keep its code in a memfd. */
        if (image ? mapping_bias(image, mapping, &region.bias) : region.module->problem || !mapping->deleted)
            return region;
    }

    /* The owner of moved text may have been deleted, and be known only from memory. */
    region.module = code_map_data_module(map, mapping->start, &region.bias);
    if (!region.module ||
        !memory_equals_file(map, region.module->image, region.bias, mapping->start - region.bias))
        region = (struct code_region){mapping->start, mapping->end, 0, anonymous_module(map)};
    return region;
}

static const struct mapping *find_code(struct code_map *map, uint64_t address)
{
    struct address_space *space = map->space;
    const struct mapping *mapping = maps_find(&space->maps, address);
    if ((!mapping || !mapping->executable) && space->operations->refresh) {
        /* Otherwise a corrupt stack would cause the maps to be read for every snapshot. */
        if (address == map->missed_address && clock_now() - map->missed_at < SECOND / 10)
            return NULL;
        space->operations->refresh(space);
        mapping = maps_find(&space->maps, address);
        if (!mapping || !mapping->executable) {
            map->missed_address = address;
            map->missed_at = clock_now();
        }
    }
    return mapping && mapping->executable ? mapping : NULL;
}

static size_t first_region_ending_after(const struct code_map *map, uint64_t address)
{
    return SEARCH_FIRST(map->regions.count, i, map->regions.items[i].region.end > address);
}

static struct cached_region *find_region(struct code_map *map, uint64_t address)
{
    if (map->generation != map->space->generation)
        clear_cache(map);
    if (map->latest && address >= map->latest->region.start && address < map->latest->region.end)
        return map->latest;
    size_t index = first_region_ending_after(map, address);
    if (index < map->regions.count && map->regions.items[index].region.start <= address)
        return map->latest = &map->regions.items[index];

    const struct mapping *mapping = find_code(map, address);
    if (!mapping)
        return NULL;
    if (map->generation != map->space->generation)
        clear_cache(map);
    struct cached_region cached = {region_of_mapping(map, mapping)};
    index = first_region_ending_after(map, address);
    VECTOR_PUSH(&map->regions, cached);
    map->latest = &map->regions.items[index];
    memmove(map->latest + 1, map->latest, (map->regions.count - 1 - index) * sizeof cached);
    *map->latest = cached;
    return map->latest;
}

const struct code_region *code_map_region(struct code_map *map, uint64_t address)
{
    struct cached_region *cached = find_region(map, address);
    return cached ? &cached->region : NULL;
}

struct site *code_map_site(struct code_map *map, uint64_t address)
{
    const struct code_region *region = code_map_region(map, address);
    if (region && region->module->kind != MODULE_ANONYMOUS)
        return profile_site(map->profile, region->module, address - region->bias);
    return generated_code_site(map->profile, anonymous_module(map), map->space, address, map->time);
}

void code_map_set_time(struct code_map *map, uint64_t time)
{
    map->time = time;
}

static bool has_same_file(struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = maps_find(&space->maps, address);
    return mapping && space->operations->is_unchanged && space->operations->is_unchanged(space, mapping);
}

/* Reading a file's first bytes costs a thousandth of reading a large process's maps. */
static bool is_still_mapped(struct code_map *map, struct cached_region *cached)
{
    const struct image *image = cached->region.module->image;
    const GElf_Phdr *first = image_segment(image, PT_LOAD);
    if (cached->header == HEADER_NOT_MAPPED)
        return true;
    bool matches = memory_equals_file(map, image, cached->region.bias, first->p_vaddr);
    bool is_library = first->p_vaddr == 0 && !image_segment(image, PT_INTERP);
    /* Without a build id, two libraries may begin with the same bytes. */
    if (matches && (image->build_id.size || !is_library || has_same_file(map->space, cached->region.start))) {
        cached->header = HEADER_MATCHED;
        return true;
    }

    uint64_t start = cached->region.start, byte;
    map->space->operations->refresh(map->space);
    if (map->generation != map->space->generation)
        return false;
    if (matches || !address_space_read(map->space, start, &byte, 1)) /* the process has ended */
        return true;
    if (cached->header == HEADER_UNSEEN && image_is_intact(image)) {
        cached->header = HEADER_NOT_MAPPED;
        return true;
    }
    clear_cache(map); /* the same inode, with new content */
    return false;
}

void code_map_catch_up(struct code_map *map)
{
    for (size_t i = 0;
         map->has_seen_change && map->generation == map->space->generation && i < map->regions.count; i++) {
        struct cached_region *cached = &map->regions.items[i];
        bool is_likely = map->regions.count <= RECENT_REGIONS ||
                         map->confirmations - cached->confirmed_in < RECENT_REGIONS;
        if (is_likely && cached->region.module->image && !cached->region.module->is_system &&
            !is_still_mapped(map, cached))
            return;
    }
}

bool code_map_confirm(struct code_map *map, const struct frame *frames, size_t depth)
{
    map->confirmations++;
    for (size_t i = 0; i < depth; i++) {
        const struct module *module = frames[i].site->module;
        if (!module->image || module->is_system || (i > 0 && module == frames[i - 1].site->module))
            continue;
        struct cached_region *cached = find_region(map, frames[i].pc - (i > 0));
        if (!cached || cached->confirmed_in == map->confirmations)
            continue;
        cached->confirmed_in = map->confirmations;
        if (cached->region.module != module || !is_still_mapped(map, cached)) {
            map->has_seen_change = true;
            return false;
        }
    }
    return true;
}
