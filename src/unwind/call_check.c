/* Follows the jumps by which x86 functions leave for others. */
#include "call_check.h"

#include "hstack/arch/disassembler.h"
#include "hstack/base/table.h"
#include "hstack/symbolize/debug_info.h"
#include "preceding_call.h"

enum { MOST_FUNCTIONS = 16 };

enum reach { REACH_UNCHECKED, REACH_POSSIBLE, REACH_IMPOSSIBLE, REACH_NO_FUNCTION };

struct known_reach {
    struct {
        uint64_t target;
        const struct site *callee;
    } key;
    enum reach reach;
};

typedef TABLE(struct known_reach) reach_table;

struct jump_search {
    struct image *image;
    struct disassembler disassembler;
    struct {
        uint64_t start, end;
    } functions[MOST_FUNCTIONS];
    size_t count;
    bool is_unbounded; /* some jump leads to an unknown place */
};

static void add_function(struct jump_search *search, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++)
        if (address >= search->functions[i].start && address < search->functions[i].end)
            return;
    if (search->count < MOST_FUNCTIONS &&
        image_function_bounds(search->image, address, &search->functions[search->count].start,
                              &search->functions[search->count].end))
        search->count++;
    else
        search->is_unbounded = true;
}

static void add_jump_targets(struct jump_search *search, uint64_t start, uint64_t end)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(search->image, start, &size);
    size = MIN(size, end - start);
    for (size_t at = 0; at < size && !search->is_unbounded; at += search->disassembler.instruction->size) {
        search->is_unbounded = !disassembler_decode(&search->disassembler, code + at, size - at, start + at);
        if (search->is_unbounded || !disassembler_in_group(&search->disassembler, CS_GRP_JUMP))
            continue;
        const cs_x86_op *operand = search->disassembler.instruction->detail->x86.operands;
        if (operand->type == X86_OP_IMM)
            add_function(search, (uint64_t)operand->imm);
        else
            search->is_unbounded = true;
    }
}

static enum reach find_reach(struct image *image, uint64_t target, const struct site *callee)
{
    struct jump_search search = {image};
    add_function(&search, target);
    if (search.count == 0 || search.functions[0].start != target)
        return REACH_NO_FUNCTION;
    struct error *error = disassembler_open(&search.disassembler, EM_X86_64);
    bool found = false;
    for (size_t i = 0; i < search.count && !found; i++) {
        uint64_t start = search.functions[i].start, end = search.functions[i].end;
        found = callee->module->image == image && callee->address >= start && callee->address < end;
        if (!found && !error)
            add_jump_targets(&search, start, end);
    }
    if (!error)
        disassembler_close(&search.disassembler);
    error_free(error);
    return found || search.is_unbounded ? REACH_POSSIBLE : REACH_IMPOSSIBLE;
}

static void release_reaches(void *data)
{
    TABLE_FREE((reach_table *)data);
}

static enum reach reach_of(struct image *image, uint64_t target, const struct site *callee)
{
    static const struct image_cache_type cache_type = {sizeof(reach_table), release_reaches};
    reach_table *table = image_cache(image, &cache_type);
    struct known_reach *known = TABLE_ROW(table, {target, callee});
    if (known->reach == REACH_UNCHECKED)
        known->reach = image_is_intact(image) ? find_reach(image, target, callee) : REACH_IMPOSSIBLE;
    return known->reach;
}

bool call_may_reach(struct image *image, uint64_t target, const struct site *callee)
{
    return reach_of(image, target, callee) == REACH_POSSIBLE;
}

bool call_fits(const struct site *caller, const struct site *callee)
{
    /* The end of an indirect call may look like a direct one, whose target is then no function. */
    struct image *image = caller->module->image;
    struct preceding_call call = preceding_call_in_image(image, caller->address + 1);
    return call.kind != PRECEDING_DIRECT_CALL || reach_of(image, call.target, callee) != REACH_IMPOSSIBLE;
}
