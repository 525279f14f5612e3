/* Reads the records of modules, sites and stacks. */
#include "hstack/base/cleanup.h"
#include "hstack/os/saved_root.h"
#include "reader.h"

/* A later release may know more reasons. */
static enum trace_end read_end_reason(struct cursor *in)
{
    uint64_t end = cursor_varint(in);
    return end < TRACE_END_COUNT ? (enum trace_end)end : TRACE_NOT_RECORDED;
}

void read_module(struct recording_reader *reader, struct cursor *in)
{
    struct module facts = {0};
    uint64_t id;
    cursor_id(in, reader->modules.count, &id);
    struct cursor build_id = cursor_block(in);
    uint64_t user = cursor_varint(in);
    bool had_own_root = cursor_varint(in);
    if (!reader_fields(reader, in, &module_layout, &facts) ||
        !cursor_require(in, facts.path && build_id.left <= sizeof facts.build_id.bytes))
        return;
    if (facts.kind > MODULE_RUNTIME)
        facts.kind = MODULE_ANONYMOUS;

    if (id < reader->modules.count) {
        /* A problem with this machine's file takes precedence over the recorded one. */
        if (!reader->modules.items[id]->problem)
            reader->modules.items[id]->problem = facts.problem;
        return;
    }
    reader->footprint.modules++;
    if (!reader_can_afford(reader, in))
        return;
    struct module *module =
        *VECTOR_PUSH(&reader->modules, profile_add_module(reader->profile, facts.kind, facts.path));
    fields_copy(&module_layout, module, &facts);
    module->build_id.size = build_id.left;
    memcpy(module->build_id.bytes, build_id.at, module->build_id.size);
    binaries_add_module(reader->binaries, module, user ? (uid_t)(user - 1) : UNKNOWN_USER, had_own_root);
}

void read_site(struct recording_reader *reader, struct cursor *in)
{
    struct module **module = CURSOR_ITEM(in, &reader->modules);
    uint64_t address = cursor_varint(in);
    if (!module || !reader_can_add(reader, in, 0))
        return;
    size_t known = reader->profile->sites.count;
    struct site *site = profile_site(reader->profile, *module, address);
    if (site->id < known && site->module->kind == MODULE_ANONYMOUS)
        site = site_replace(reader->profile, site);
    if (cursor_require(in, reader->profile->sites.count > known))
        VECTOR_PUSH(&reader->sites, (struct read_site){site});
}

void read_names(struct recording_reader *reader, struct cursor *in)
{
    struct read_site *entry = CURSOR_ITEM(in, &reader->sites);
    uint64_t function_start = cursor_varint(in);
    size_t count = cursor_count(in);
    if (!entry || !cursor_require(in, count > 0 && count <= MOST_LOCATIONS && !reader->has_calls))
        return;
    reader->footprint.parts += count * (1 + entry->frame_count);
    if (!reader_can_afford(reader, in))
        return;
    AUTO_FREE struct location *locations = xcalloc(count, sizeof *locations);
    for (size_t i = 0; i < count; i++) {
        struct cursor block = cursor_block(in);
        if (!cursor_require(in, reader_fields(reader, &block, &location_layout, &locations[i])))
            return;
    }
    struct site *site = entry->site;
    free(site->locations);
    site->locations = TAKE(locations);
    site->location_count = entry->location_count = count;
    site->function_start = function_start;
    entry->gained_names = binaries_improve_site(reader->binaries, site);
}

void reader_name_remaining_sites(struct recording_reader *reader)
{
    VECTOR_FOR_EACH (entry, &reader->sites)
        if (entry->site->location_count == 0)
            binaries_name_site(reader->binaries, entry->site);
}

void read_trace(struct recording_reader *reader, struct cursor *in)
{
    enum trace_end end = read_end_reason(in);
    size_t depth = cursor_count(in);
    if (!reader_can_add(reader, in, depth))
        return;
    AUTO_FREE struct frame *frames = xmalloc(depth * sizeof *frames);
    for (size_t i = 0; i < depth; i++) {
        uint64_t head = cursor_varint(in);
        struct read_site *entry = CURSOR_ITEM_AT(in, &reader->sites, head >> 1);
        if (!entry)
            return;
        if (head & 1)
            entry->pc = entry->site->address + cursor_varint(in);
        frames[i] = (struct frame){entry->pc, entry->site};
        entry->frame_count++;
        reader->footprint.parts += MAX(entry->location_count, 1) - 1;
    }
    if (reader_can_afford(reader, in))
        VECTOR_PUSH(&reader->traces, profile_trace(reader->profile, frames, depth, end));
}

void read_calls(struct recording_reader *reader, struct cursor *in)
{
    struct read_thread *owner = CURSOR_ITEM(in, &reader->threads);
    enum trace_end end = read_end_reason(in);
    size_t count = cursor_count(in);
    if (!owner || !reader_can_add(reader, in, count))
        return;
    reader->has_calls = true;
    struct call_list *calls = NEW(struct call_list, .end = end);
    bool outdated = false; /* a site has better names now, so use the trace's calls */
    for (size_t i = 0; i < count; i++) {
        const struct read_site *entry = CURSOR_ITEM(in, &reader->sites);
        uint64_t distance = cursor_varint(in), location = cursor_varint(in), kind = cursor_varint(in);
        if (!entry || !cursor_require(in, location < entry->location_count && kind <= CALL_TAIL))
            break;
        const struct site *site = entry->site;
        outdated |= entry->gained_names;
        if (!outdated)
            VECTOR_PUSH(&calls->list,
                        (struct call){site->address + distance, site, &site->locations[location],
                                      .kind = (enum call_kind)kind});
    }
    if (!in->failed && !outdated && owner->thread && !owner->thread->detail)
        owner->thread->detail = TAKE(calls);
    call_list_free(calls);
}
