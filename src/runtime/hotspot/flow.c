/* Builds a compiled method's graph of instructions, and searches it in both directions. */
#include "flow.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"

enum { LARGEST_METHOD = 256 << 10, LONGEST_SEARCH = 2048, LONGEST_SLOW_PATH = 48 };

static struct flow_node *node_at(const struct code_blob *blob, uint32_t number)
{
    return &blob->flow.items[number - 1];
}

/* The instruction that holds this offset. */
static uint32_t node_holding(const struct code_blob *blob, uint64_t offset)
{
    return (uint32_t)SEARCH_FIRST(blob->flow.count, i, blob->flow.items[i].offset > offset);
}

static bool is_runtime_stub(struct java_code *code, uint64_t address)
{
    const struct code_blob *target = code_cache_find(&code->cache, address, code->time);
    return target && target->kind == BLOB_STUB && target->frame_size && !strstr(target->name, "resolve");
}

/* A call's record is at its end, and any other's at its start. Targets are left as offsets plus 1. */
static void decode_method(struct java_code *code, struct code_blob *blob, const uint8_t *bytes, size_t size)
{
    size_t next = 0; /* the first record that no instruction has yet */
    for (size_t offset = 0; offset < size;) {
        uint64_t pc = blob->code + offset;
        while (next < blob->pcs.count && blob->pcs.items[next].pc < pc)
            next++;
        struct flow_node *node = VECTOR_PUSH(&blob->flow, (struct flow_node){(uint32_t)offset});
        struct instruction_flow flow =
            code->machine->decode(&code->disassembler, bytes + offset, size - offset, pc);
        if (!flow.length) {
            /* Capstone lacks some vector instructions. The next record is at the start of one again. */
            offset = next < blob->pcs.count ? MAX(blob->pcs.items[next].pc - blob->code, offset + 1) : size;
            continue;
        }
        offset += flow.length;
        node->falls_through = flow.falls_through;
        node->growth = flow.growth;
        if (next < blob->pcs.count && blob->pcs.items[next].pc == (flow.is_call ? blob->code + offset : pc))
            node->record = (uint32_t)++next;
        if (flow.is_call)
            node->calls_stub = node->record && flow.target && is_runtime_stub(code, flow.target);
        else if (flow.target - blob->code < size)
            node->target = (uint32_t)(flow.target - blob->code) + 1;
    }
}

/* A failed check jumps to a call of the VM, far from its place. That call's record describes the check. */
static uint32_t slow_path_record(const struct code_blob *blob, uint32_t number)
{
    for (int i = 0; i < LONGEST_SLOW_PATH && number && number <= blob->flow.count; i++) {
        const struct flow_node *node = node_at(blob, number);
        if (node->calls_stub)
            return node->record;
        if (node->record || (node->target && node->falls_through))
            break;
        number = node->falls_through ? number + 1 : node->target;
    }
    return 0;
}

static void link_jumps(struct code_blob *blob)
{
    for (uint32_t number = 1; number <= blob->flow.count; number++) {
        struct flow_node *node = node_at(blob, number);
        if (!node->target)
            continue;
        node->target = node_holding(blob, node->target - 1);
        node->next_source = node_at(blob, node->target)->first_source;
        node_at(blob, node->target)->first_source = number;
    }
    VECTOR_FOR_EACH (node, &blob->flow)
        if (node->target && node->falls_through && !node->record)
            node->record = slow_path_record(blob, node->target);
}

/* At a record, and where no known path leads, the frame has its usual size. */
static void measure_depths(const struct java_code *code, struct code_blob *blob)
{
    int32_t depth = 0, usual = (int32_t)blob->frame_size;
    VECTOR_FOR_EACH (node, &blob->flow) {
        uint64_t pc = blob->code + node->offset;
        bool is_entry = node == blob->flow.items || pc == blob->entry || pc == blob->osr_entry;
        depth = is_entry ? code->machine->depth_at_entry : !node->record && node[-1].falls_through ? depth : node->depth ?: usual;
        node->depth = depth;
        depth = (int32_t)((uint32_t)depth + (uint32_t)node->growth);
        if (node->target && node_at(blob, node->target) > node)
            node_at(blob, node->target)->depth = depth;
    }
}

static bool build_graph(struct java_code *code, struct code_blob *blob)
{
    if (code->machine->needs_disassembler && !code->has_tried_disassembler)
        error_free(disassembler_open(&code->disassembler, code->machine->elf_machine));
    code->has_tried_disassembler = true;
    uint64_t size = blob->code_end - blob->code;
    if (!blob->flow.count && (code->disassembler.instruction || !code->machine->needs_disassembler) &&
        size <= LARGEST_METHOD) {
        AUTO_FREE uint8_t *bytes = jvm_copy(code->jvm, blob->code, size);
        decode_method(code, blob, bytes, bytes ? size : 0);
        link_jumps(blob);
        measure_depths(code, blob);
    }
    return blob->flow.count;
}

uint64_t flow_pushed_bytes(struct java_code *code, struct code_blob *blob, uint64_t pc)
{
    if (pc < blob->code || !build_graph(code, blob))
        return 0;
    int64_t depth = node_at(blob, node_holding(blob, pc - blob->code))->depth;
    return (uint64_t)MAX(depth - (int64_t)blob->frame_size, 0);
}

/* A search by breadth, which ends each path at its first record. */
struct flow_search {
    struct code_blob *blob;
    uint32_t id, start, preferred;
    uint32_t found;
    bool has_looped;
    size_t count;
    uint32_t queue[LONGEST_SEARCH];
};

static void reach(struct flow_search *search, uint32_t number)
{
    if (!number || number > search->blob->flow.count)
        return;
    struct flow_node *node = node_at(search->blob, number);
    search->has_looped |= number == search->start;
    if (node->record && (!search->found || node->record == search->preferred))
        search->found = node->record;
    if (!node->record && node->seen_in != search->id && search->count < LONGEST_SEARCH)
        search->queue[search->count++] = number;
    node->seen_in = search->id;
}

static void run_search(struct java_code *code, struct flow_search *search, bool goes_back)
{
    search->id = ++code->searches;
    search->found = search->count = 0;
    reach(search, search->start);
    search->has_looped = false;
    for (size_t i = 0; i < search->count; i++) {
        uint32_t number = search->queue[i];
        const struct flow_node *node = node_at(search->blob, number);
        if (goes_back) {
            reach(search, number > 1 && node[-1].falls_through ? number - 1 : 0);
            for (uint32_t from = node->first_source; from; from = node_at(search->blob, from)->next_source)
                reach(search, from);
        } else {
            reach(search, node->falls_through ? number + 1 : 0);
            reach(search, node->target);
        }
    }
}

static struct pc_record *record_at(const struct code_blob *blob, size_t number)
{
    return number && number <= blob->pcs.count ? &blob->pcs.items[number - 1] : NULL;
}

struct surrounding_records flow_surrounding_records(struct java_code *code, struct code_blob *blob,
                                                    uint64_t pc)
{
    if (pc < blob->code || !build_graph(code, blob)) {
        size_t before = SEARCH_FIRST(blob->pcs.count, i, blob->pcs.items[i].pc > pc);
        return (struct surrounding_records){record_at(blob, before), record_at(blob, before + 1), true};
    }
    struct flow_search search = {blob, .start = node_holding(blob, pc - blob->code)};
    run_search(code, &search, false);
    /* A record that comes both before and after the instruction is that of its loop. */
    search.preferred = search.found;
    run_search(code, &search, true);
    return (struct surrounding_records){record_at(blob, search.found), record_at(blob, search.preferred),
                                        search.has_looped};
}
