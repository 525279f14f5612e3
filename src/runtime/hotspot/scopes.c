/* Decodes a compiled method's PcDescs and scopes. */
#include "scopes.h"

#include "flow.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"

enum { DEEPEST_INLINING = 256, MOST_SITES = 1 << 20 };

static struct site *site_at_line(struct java_code *code, struct location location, uint32_t line,
                                 bool is_system)
{
    location.line = line;
    return runtime_site(code->runtime, &location, is_system);
}

struct site *java_method_site(struct java_code *code, uint64_t address, uint32_t bci)
{
    const struct java_method *method = java_method_find(code->jvm, &code->methods, address, code->time);
    return method ? site_at_line(code, method->location, java_method_line(method, bci), method->is_system)
                  : NULL;
}

static void load_records(const struct jvm *jvm, struct code_blob *blob)
{
    uint64_t size = blob->pc_table_end - blob->pc_table, stride = jvm->layout.size_of.pc;
    AUTO_FREE uint8_t *table = size ? jvm_copy(jvm, blob->pc_table, size) : NULL;
    for (uint64_t at = 0; table && at + stride <= size; at += stride) {
        struct pc_record record = {blob->code + vm_field_in(table + at, stride, jvm->layout.pc_offset),
                                   (uint32_t)vm_field_in(table + at, stride, jvm->layout.pc_scope)};
        if (record.scope && vm_span_holds(blob->span, record.pc))
            VECTOR_PUSH(&blob->pcs, record);
    }
    blob->pc_table_end = blob->pc_table;
}

static struct pc_record *first_record_from(struct java_code *code, struct code_blob *blob, uint64_t pc)
{
    load_records(code->jvm, blob);
    size_t index = SEARCH_FIRST(blob->pcs.count, i, blob->pcs.items[i].pc >= pc);
    return index < blob->pcs.count ? &blob->pcs.items[index] : NULL;
}

bool scopes_have_record(struct java_code *code, struct code_blob *blob, uint64_t pc)
{
    const struct pc_record *record = first_record_from(code, blob, pc);
    return record && record->pc == pc;
}

/* A scope starts with the offset of its caller's scope, the number of its method, and its bci plus 1. */
static bool decode_record(struct java_code *code, struct code_blob *blob, struct pc_record *record)
{
    const struct jvm *jvm = code->jvm;
    if (record->run.count)
        return true;
    uint32_t first = (uint32_t)blob->sites.count, scope = record->scope;
    for (int depth = 0; depth < DEEPEST_INLINING && first < MOST_SITES; depth++) {
        uint8_t bytes[16];
        struct cursor stream = {
            bytes, jvm->space->operations->read(jvm->space, blob->scopes + scope, bytes, sizeof bytes)};
        scope = jvm_next_number(jvm, &stream);
        uint64_t number = jvm_next_number(jvm, &stream);
        uint32_t bci = jvm_next_number(jvm, &stream);
        uint64_t method =
            stream.failed || !number ? 0 : jvm_word(jvm, blob->metadata + (number - 1) * sizeof method);
        struct site *site = java_method_site(code, method, bci - (bci > 0));
        if (!site)
            break;
        VECTOR_PUSH(&blob->sites, site);
        if (!scope) {
            record->run = (struct site_run){first, (uint32_t)blob->sites.count - first};
            return true;
        }
    }
    blob->sites.count = first;
    return false;
}

static void append_run(const struct code_blob *blob, struct site_run run, java_site_list *sites)
{
    for (uint32_t i = 0; i < run.count; i++)
        VECTOR_PUSH(sites, blob->sites.items[run.first + i]);
}

/* The site that is `depth` calls below the compiled method itself. */
static struct site *site_at_depth(const struct code_blob *blob, struct site_run run, uint32_t depth)
{
    return depth < run.count ? blob->sites.items[run.first + run.count - 1 - depth] : NULL;
}

/* The compiled method, with a line only if it has just one. */
static bool append_method_alone(struct java_code *code, const struct code_blob *blob, java_site_list *sites)
{
    const struct java_method *method = java_method_find(code->jvm, &code->methods, blob->method, code->time);
    if (!method)
        return false;
    uint32_t line = java_method_line(method, 0);
    VECTOR_FOR_EACH (entry, &method->lines)
        line = entry->line == line ? line : 0;
    VECTOR_PUSH(sites, site_at_line(code, method->location, line, method->is_system));
    return true;
}

/* Code between two records belongs to the inlined calls that both are in. Where they are on different lines
 * of one method, a few instructions count for the later line, but a loop could be on any line in between. */
static bool append_between(struct java_code *code, struct code_blob *blob, struct surrounding_records records,
                           java_site_list *sites)
{
    if ((records.before && !decode_record(code, blob, records.before)) ||
        (records.after && !decode_record(code, blob, records.after)))
        return false;
    if (!records.before || !records.after) {
        const struct pc_record *only = records.after ?: records.before;
        if (!only || records.may_loop)
            return append_method_alone(code, blob, sites);
        VECTOR_PUSH(sites, site_at_depth(blob, only->run, 0));
        return true;
    }
    struct site_run run = records.after->run;
    uint32_t shared = 0;
    struct site *before, *after;
    while (before = site_at_depth(blob, records.before->run, shared),
           after = site_at_depth(blob, run, shared), after && before == after)
        shared++;
    if (after && before && before->locations->function == after->locations->function)
        VECTOR_PUSH(sites, records.may_loop
                               ? site_at_line(code, *after->locations, 0, after->module->is_system)
                               : after);
    else if (!shared)
        return append_method_alone(code, blob, sites);
    append_run(blob, (struct site_run){run.first + run.count - shared, shared}, sites);
    return true;
}

/* Between safepoints, Java 8 and 9 record wrong lines for the callers of inlined methods. */
enum { FIRST_WITH_TRUE_RECORDS = 11 };

bool scopes_find(struct java_code *code, struct code_blob *blob, uint64_t pc, bool is_interrupted,
                 java_site_list *sites)
{
    if (blob->kind == BLOB_NATIVE_METHOD)
        return append_method_alone(code, blob, sites);

    /* With DebugNonSafepoints, a record describes all the instructions since the one before it. */
    bool is_described = code->jvm->layout.describes_every_pc;
    bool can_describe = code->jvm->layout.version >= FIRST_WITH_TRUE_RECORDS;
    if (is_described && is_interrupted && !can_describe)
        return append_method_alone(code, blob, sites);
    struct pc_record *record = first_record_from(code, blob, pc + (is_described && is_interrupted));
    if (record && (is_described || record->pc == pc)) {
        bool is_decoded = decode_record(code, blob, record);
        append_run(blob, record->run, sites);
        return is_decoded;
    }
    if (is_described)
        return append_method_alone(code, blob, sites);
    code->has_lacked_record |= can_describe;
    return append_between(code, blob, flow_surrounding_records(code, blob, pc - !is_interrupted), sites);
}
