/* Follows a code heap's segment map to a blob, and reads the blob's header. */
#include "code_cache.h"

#include "hstack/base/clock.h"
#include "hstack/base/search.h"

enum { MOST_HEAPS = 8, MOST_CODELETS = 1024, LARGEST_FRAME_IN_WORDS = 1 << 20 };

/* To free a method and put another in its place takes a collection or two sweeps, and a compilation. */
#define QUICKEST_REUSE (20 * MILLISECOND)

static void add_heap(struct code_cache *cache, uint64_t heap)
{
    const struct jvm *jvm = cache->jvm;
    uint64_t memory = heap + jvm->layout.heap_memory.offset;
    VECTOR_PUSH(&cache->heaps, (struct java_code_heap){
                                   {JVM_READ(jvm, memory, space_low), JVM_READ(jvm, memory, space_high)},
                                   JVM_READ(jvm, heap + jvm->layout.heap_segment_map.offset, space_low),
                                   JVM_READ(jvm, heap, heap_segment_shift) % 32,
                               });
}

void code_cache_open(struct code_cache *cache, const struct jvm *jvm)
{
    *cache = (struct code_cache){jvm};
    if (jvm->layout.code_heap.size)
        add_heap(cache, JVM_READ(jvm, 0, code_heap));
    uint64_t list = JVM_READ(jvm, 0, code_heaps), count = JVM_READ(jvm, list, list_length);
    for (uint64_t i = 0; i < MIN(count, MOST_HEAPS); i++)
        add_heap(cache, jvm_word(jvm, JVM_READ(jvm, list, list_data) + i * sizeof(uint64_t)));
}

static void blob_free(struct code_blob *blob)
{
    VECTOR_FREE(&blob->pcs);
    VECTOR_FREE(&blob->sites);
    VECTOR_FREE(&blob->flow);
    free(blob);
}

void code_cache_close(struct code_cache *cache)
{
    code_cache_drop_replaced(cache);
    VECTOR_FOR_EACH (blob, &cache->blobs)
        blob_free(*blob);
    VECTOR_FREE(&cache->blobs);
    VECTOR_FREE(&cache->replaced);
    VECTOR_FREE(&cache->heaps);
    VECTOR_FREE(&cache->codelets);
}

static const struct java_code_heap *find_heap(const struct code_cache *cache, uint64_t address)
{
    VECTOR_FOR_EACH (heap, &cache->heaps)
        if (vm_span_holds(heap->span, address))
            return heap;
    return NULL;
}

bool code_cache_holds(const struct code_cache *cache, uint64_t address)
{
    return find_heap(cache, address);
}

/* Each segment has a byte that says how far back to go for the start of its block. */
static uint64_t find_blob_start(const struct code_cache *cache, uint64_t address)
{
    enum { FREE_SEGMENT = 0xff, MOST_READS = 64 };
    const struct java_code_heap *heap = find_heap(cache, address);
    if (!heap)
        return 0;
    uint8_t map[1024];
    uint64_t segment = (address - heap->span.start) >> heap->segment_shift;
    for (int reads = 0; reads < MOST_READS; reads++) {
        uint64_t first = segment - MIN(segment, sizeof map - 1);
        if (!address_space_read(cache->jvm->space, heap->segment_map + first, map, segment - first + 1))
            return 0;
        for (; segment >= first; segment -= map[segment - first]) {
            if (map[segment - first] == 0)
                return heap->span.start + (segment << heap->segment_shift) + cache->jvm->layout.size_of.block;
            if (map[segment - first] == FREE_SEGMENT || map[segment - first] > segment)
                return 0;
        }
    }
    return 0;
}

/* A copy of a blob's first bytes, after those of its heap block. */
struct blob_header {
    const struct vm_layout *layout;
    uint64_t start;
    size_t size;
    uint8_t bytes[2 * LARGEST_VM_TYPE];
};

static bool read_header(const struct jvm *jvm, uint64_t start, struct blob_header *header)
{
    size_t block = jvm->layout.size_of.block;
    header->layout = &jvm->layout;
    header->start = start;
    header->size = jvm->space->operations->read(jvm->space, start - block, header->bytes,
                                                block + jvm->layout.size_of.nmethod);
    return header->size > block && vm_field_in(header->bytes, block, jvm->layout.block_used);
}

static uint64_t header_field(const struct blob_header *header, struct vm_field field)
{
    size_t block = header->layout->size_of.block;
    return vm_field_in(header->bytes + block, header->size - block, field);
}

/* What one version keeps as an address, another keeps as an offset from `base`. */
static uint64_t header_address(const struct blob_header *header, struct vm_field field, uint64_t base)
{
    return header_field(header, field) + (field.size == sizeof(uint64_t) ? 0 : base);
}

static void read_method_header(const struct blob_header *header, struct code_blob *blob)
{
    const struct vm_layout *layout = header->layout;
    uint64_t start = header->start;
    blob->compile_id = header_field(header, layout->nmethod_id);
    blob->method = header_field(header, layout->nmethod_method);
    blob->entry = header_address(header, layout->nmethod_entry, blob->code);
    blob->osr_entry = header_field(header, layout->nmethod_osr_entry);
    blob->deopt_handlers[0] = header_address(header, layout->nmethod_deopt, start);
    blob->deopt_handlers[1] = header_address(header, layout->nmethod_deopt_mh, start);
    blob->original_pc_offset = header_field(header, layout->nmethod_original_pc);

    /* Java 23 moved the scopes out of the blob, and 25 the metadata. */
    bool is_outside = layout->nmethod_immutable_data.size;
    uint64_t data = is_outside ? header_field(header, layout->nmethod_immutable_data) : start;
    blob->scopes = header_address(header, layout->nmethod_scopes, data);
    blob->pc_table = header_address(header, layout->nmethod_pcs, data);
    blob->pc_table_end =
        is_outside ? blob->scopes : header_address(header, layout->nmethod_dependencies, start);
    blob->metadata = layout->nmethod_metadata.size ? header_address(header, layout->nmethod_metadata,
                                                                    is_outside ? blob->code_end : start)
                                                   : header_field(header, layout->blob_mutable_data) +
                                                         header_field(header, layout->blob_relocation_size);
}

static bool read_blob(const struct jvm *jvm, uint64_t start, struct code_blob *blob)
{
    const struct vm_layout *layout = &jvm->layout;
    struct blob_header header;
    if (!start || !read_header(jvm, start, &header))
        return false;
    char name[64];
    uint64_t words = header_field(&header, layout->blob_frame_size);
    int64_t prologue = (int64_t)header_field(&header, layout->blob_frame_complete);
    blob->span = (struct vm_span){start, start + (uint32_t)header_field(&header, layout->blob_size)};
    blob->name_address = header_field(&header, layout->blob_name);
    blob->name = text_intern(vm_text(jvm->space, blob->name_address, name, sizeof name));
    blob->code = header_address(&header, layout->blob_code, start);
    blob->code_end = header_address(&header, layout->blob_data, start);
    blob->frame_size = words < LARGEST_FRAME_IN_WORDS ? words * sizeof(uint64_t) : 0;
    blob->frame_built = prologue < 0 ? 0 : blob->code + (uint64_t)prologue;
    blob->kind = strcmp(name, "nmethod") == 0          ? BLOB_METHOD
                 : strcmp(name, "native nmethod") == 0 ? BLOB_NATIVE_METHOD
                 : strcmp(name, "Interpreter") == 0    ? BLOB_INTERPRETER
                                                       : BLOB_STUB;
    if (blob->kind <= BLOB_NATIVE_METHOD)
        read_method_header(&header, blob);
    return *name && vm_span_holds(blob->span, blob->code);
}

/* The interpreter and the VM's own routines are never freed. No two compilations have the same id. */
static bool is_still_there(const struct jvm *jvm, const struct code_blob *blob)
{
    const struct vm_layout *layout = &jvm->layout;
    struct blob_header header;
    return blob->kind == BLOB_INTERPRETER || text_starts_with(blob->name, "StubRoutines") ||
           (read_header(jvm, blob->span.start, &header) &&
            header_field(&header, layout->blob_name) == blob->name_address &&
            header_field(&header, layout->blob_size) == blob->span.end - blob->span.start &&
            (blob->kind == BLOB_STUB || header_field(&header, layout->nmethod_id) == blob->compile_id));
}

static size_t first_blob_ending_after(const struct code_cache *cache, uint64_t address)
{
    return SEARCH_FIRST(cache->blobs.count, i, cache->blobs.items[i]->span.end > address);
}

/* Drops the blobs that lay in its place. */
static struct code_blob *add_blob(struct code_cache *cache, struct code_blob *blob)
{
    size_t first = first_blob_ending_after(cache, blob->span.start), end = first, count = cache->blobs.count;
    for (; end < count && cache->blobs.items[end]->span.start < blob->span.end; end++)
        VECTOR_PUSH(&cache->replaced, cache->blobs.items[end]);
    VECTOR_PUSH(&cache->blobs, NULL);
    memmove(cache->blobs.items + first + 1, cache->blobs.items + end,
            (count - end) * sizeof(struct code_blob *));
    cache->blobs.count = count + 1 - (end - first);

    cache->has_seen_reuse |= end > first;
    if (cache->has_seen_reuse)
        blob->trusted_from = end > first ? blob->checked_at : blob->checked_at - QUICKEST_REUSE;
    return cache->blobs.items[first] = blob;
}

struct code_blob *code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time)
{
    size_t index = first_blob_ending_after(cache, address);
    struct code_blob *blob = index < cache->blobs.count && cache->blobs.items[index]->span.start <= address
                                 ? cache->blobs.items[index]
                                 : NULL;
    if (blob && blob->checked_at >= time)
        return blob->trusted_from <= time ? blob : NULL;

    uint64_t now = clock_now();
    if (blob && is_still_there(cache->jvm, blob)) {
        blob->checked_at = now;
    } else {
        struct code_blob found = {.checked_at = now};
        if (!read_blob(cache->jvm, find_blob_start(cache, address), &found) ||
            !vm_span_holds(found.span, address))
            return NULL;
        blob = add_blob(cache, xmemdup(&found, sizeof found, sizeof found));
    }
    return blob->trusted_from <= time ? blob : NULL;
}

void code_cache_drop_replaced(struct code_cache *cache)
{
    VECTOR_FOR_EACH (blob, &cache->replaced)
        blob_free(*blob);
    cache->replaced.count = 0;
}

const struct codelet *code_cache_codelet(struct code_cache *cache, uint64_t address)
{
    const struct jvm *jvm = cache->jvm;
    if (!cache->codelets.count || address >= cache->codelets.items[cache->codelets.count - 1].span.end) {
        uint64_t queue = JVM_READ(jvm, 0, interpreter), start = JVM_READ(jvm, queue, queue_buffer);
        uint64_t end = start + JVM_READ(jvm, queue, queue_end), size;
        for (cache->codelets.count = 0; start < end && cache->codelets.count < MOST_CODELETS &&
                                        (size = (uint32_t)JVM_READ(jvm, start, codelet_size));
             start += size)
            VECTOR_PUSH(&cache->codelets,
                        (struct codelet){{start, start + size}, JVM_READ(jvm, start, codelet_description)});
    }
    size_t index = SEARCH_FIRST(cache->codelets.count, i, cache->codelets.items[i].span.end > address);
    return index < cache->codelets.count && cache->codelets.items[index].span.start <= address
               ? &cache->codelets.items[index]
               : NULL;
}
