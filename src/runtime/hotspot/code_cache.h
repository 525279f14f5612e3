/* Finds the blob of HotSpot's code cache that holds an address, and notices when its place is reused. */
#pragma once

#include "classes.h"
#include "hstack/base/table.h"

enum blob_kind {
    BLOB_METHOD,
    BLOB_NATIVE_METHOD, /* what calls a JNI function, or a method handle's target */
    BLOB_INTERPRETER,
    BLOB_STUB,
};

struct vm_span {
    uint64_t start, end;
};

static inline bool vm_span_holds(struct vm_span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/* A run of a blob's `sites`: the methods at one place, innermost first. */
struct site_run {
    uint32_t first, count;
};

/* HotSpot's PcDesc. */
struct pc_record {
    uint64_t pc;
    uint32_t scope;      /* its offset in the scopes */
    struct site_run run; /* empty until it is decoded */
};

/* One instruction. Instructions and records go by their index plus 1, and 0 is none. */
struct flow_node {
    uint32_t offset;
    uint32_t record;                    /* says which methods run here */
    uint32_t target;                    /* of a jump */
    uint32_t first_source, next_source; /* the jumps to it, as a list */
    uint32_t seen_in;                   /* the latest search that reached it */
    int32_t growth, depth;              /* bytes of stack: that it takes, and that are taken before it */
    bool falls_through, calls_stub;
};

struct code_blob {
    struct vm_span span;
    enum blob_kind kind;
    const char *name; /* interned */
    uint64_t code, code_end;
    uint64_t frame_size;   /* in bytes, with the return address */
    uint64_t frame_built;  /* the address at which the prologue ends; or 0 */
    uint64_t trusted_from; /* an older snapshot may have run other code at this address */

    /* Of a method. */
    uint64_t method, entry, osr_entry;
    uint64_t deopt_handlers[2], original_pc_offset;
    uint64_t pc_table, pc_table_end, scopes, metadata;
    VECTOR(struct pc_record) pcs; /* scopes.c fills these two */
    VECTOR(struct site *) sites;
    VECTOR(struct flow_node) flow; /* flow.c fills it */

    uint64_t name_address, compile_id, checked_at;
};

struct java_code_heap {
    struct vm_span span;
    uint64_t segment_map;
    unsigned segment_shift;
};

/* A piece of the interpreter: the code of one bytecode, or one way to enter a method. */
struct codelet {
    struct vm_span span;
    uint64_t description;
};

struct code_cache {
    const struct jvm *jvm;
    VECTOR(struct java_code_heap) heaps;
    VECTOR(struct code_blob *) blobs; /* sorted; only those that were asked for */
    VECTOR(struct code_blob *) replaced;
    VECTOR(struct codelet) codelets;
    bool has_seen_reuse;
};

void code_cache_open(struct code_cache *cache, const struct jvm *jvm);
void code_cache_close(struct code_cache *cache);

bool code_cache_holds(const struct code_cache *cache, uint64_t address);

/* The blob that held `address` at `time`. NULL if there is none, or if it may have been another one. It stays
 * valid until code_cache_drop_replaced. */
struct code_blob *code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time);
void code_cache_drop_replaced(struct code_cache *cache);

/* NULL outside the interpreter. */
const struct codelet *code_cache_codelet(struct code_cache *cache, uint64_t address);
