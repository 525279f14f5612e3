/* Follows the frames of a thread's states, and checks that they are linked whole. A helper process runs this
 * while it holds the thread, so it allocates nothing and reads no more than it must. */
#include "chain.h"

_Static_assert(sizeof(struct python_chain) <= HEAP_COPY_SIZE, "a chain is a heap copy");
_Static_assert(sizeof(struct chain_request) <= HEAP_PLAN_WORDS * sizeof(uint64_t),
               "a request is a heap plan");

/* From enum _frameowner. An entry frame stands for a call of the evaluator, and runs no code. */
enum { OWNED_BY_GENERATOR = 1, FIRST_ENTRY_OWNER = 3, LAST_ENTRY_OWNER = 4 };

enum { CODE_SLOTS = 2 * MOST_CHAIN_CODES };

struct chain_reader {
    const struct python_build *build;
    struct python_chain *chain;
    uint32_t steps;
    uint64_t marked;                 /* a frame that a cycle would come back to */
    uint16_t code_slots[CODE_SLOTS]; /* a hash index of the chain's codes; each is an index plus 1 */
    struct page_cache memory;
};

/* Brent's method. */
static bool is_cycle(struct chain_reader *reader, uint64_t frame)
{
    if (frame == reader->marked)
        return true;
    reader->steps++;
    if (powerof2(reader->steps))
        reader->marked = frame;
    return reader->steps > 4 * MOST_CHAIN_FRAMES;
}

static uint16_t code_index(struct chain_reader *reader, uint64_t address)
{
    struct python_chain *chain = reader->chain;
    for (uint64_t at = hash_mix(0, address) >> 32;; at++) {
        uint16_t *slot = &reader->code_slots[at % CODE_SLOTS];
        if (!*slot) {
            chain->codes[chain->code_count++].address = address;
            *slot = (uint16_t)chain->code_count;
        }
        if (chain->codes[*slot - 1].address == address)
            return *slot - 1;
    }
}

uint64_t chain_frame_read(const struct python_build *build, struct page_cache *memory, uint64_t address,
                          struct chain_frame *frame)
{
    const struct python_layout *at = &build->offsets;
    *frame = (struct chain_frame){
        .instruction = page_cache_number(memory, address + at->frame_instruction, build->minor >= 11 ? 8 : 4),
        .bytecode_copy =
            at->frame_tlbc ? (uint32_t)page_cache_number(memory, address + at->frame_tlbc, 4) : 0};
    return stack_reference_object(page_cache_word(memory, address + at->frame_code));
}

static void add_frame(struct chain_reader *reader, uint64_t address, uint64_t owner)
{
    struct chain_frame *frame = &reader->chain->frames[reader->chain->frame_count++];
    uint64_t code = chain_frame_read(reader->build, &reader->memory, address, frame);
    frame->code = code_index(reader, code);
    frame->is_generator = owner == OWNED_BY_GENERATOR;
}

/* 3.11 and 3.12 have a chain of _PyCFrame too, one for each call of the evaluator. It must agree with the
 * chain of frames, as the evaluator publishes its _PyCFrame before it has filled it. */
static bool leave_cframe(struct chain_reader *reader, uint64_t *cframe, uint64_t next_frame)
{
    const struct python_layout *at = &reader->build->offsets;
    *cframe = page_cache_word(&reader->memory, *cframe + at->cframe_previous);
    return page_cache_word(&reader->memory, *cframe + at->cframe_frame) == next_frame;
}

static enum chain_status read_frames(struct chain_reader *reader, uint64_t state)
{
    const struct python_layout *at = &reader->build->offsets;
    struct page_cache *memory = &reader->memory;
    struct python_chain *chain = reader->chain;
    unsigned minor = reader->build->minor;
    uint64_t frame = page_cache_word(memory, state + at->thread_frame), cframe = 0;
    if (at->cframe_previous) {
        cframe = frame;
        frame = page_cache_word(memory, cframe + at->cframe_frame);
    }

    uint32_t anchored = chain->frame_count;
    for (uint64_t next; frame && !memory->has_failed; frame = next) {
        if (chain->frame_count == MOST_CHAIN_FRAMES || chain->code_count == MOST_CHAIN_CODES)
            return CHAIN_TOO_DEEP;
        uint64_t owner = minor >= 11 ? page_cache_number(memory, frame + at->frame_owner, 1) : 0;
        if (is_cycle(reader, frame) || owner > LAST_ENTRY_OWNER)
            return CHAIN_BROKEN;
        next = page_cache_word(memory, frame + at->frame_previous);
        bool is_entry = owner >= FIRST_ENTRY_OWNER;
        if (!is_entry)
            add_frame(reader, frame, owner);
        if (!is_entry && !(minor == 11 && page_cache_number(memory, frame + at->frame_is_entry, 1)))
            continue;
        if (chain->frame_count > anchored)
            chain->frames[chain->frame_count - 1].anchor = is_entry ? frame : cframe;
        anchored = chain->frame_count;
        if (at->cframe_previous && !leave_cframe(reader, &cframe, next))
            return CHAIN_BROKEN;
    }
    bool reaches_root = minor < 11 || anchored == chain->frame_count;
    return reaches_root && !memory->has_failed ? CHAIN_WHOLE : CHAIN_BROKEN;
}

static void copy_chain(const struct heap_plan *plan, struct heap_source source, void *out)
{
    struct chain_request request;
    memcpy(&request, plan->words, sizeof request);
    struct python_chain *chain = out;
    chain->status = CHAIN_WHOLE;
    chain->frame_count = chain->code_count = 0;

    struct chain_reader reader;
    memset(&reader, 0, offsetof(struct chain_reader, memory));
    reader.build = &request.build;
    reader.chain = chain;
    page_cache_start(&reader.memory, source);
    for (size_t i = 0; i < MOST_THREAD_STATES && request.states[i] && chain->status == CHAIN_WHOLE; i++) {
        /* The state may have been freed, and its memory given to another thread's. */
        uint64_t owner = page_cache_word(&reader.memory, request.states[i] + request.build.offsets.thread_id);
        reader.memory.has_failed = false;
        if (owner == request.thread_id)
            chain->status = read_frames(&reader, request.states[i]);
    }
    if (chain->status != CHAIN_BROKEN &&
        !code_headers_read(&request.build, source, chain->codes, chain->code_count, MOST_HASHED_CODES))
        chain->status = CHAIN_BROKEN;
}

void chain_plan(const struct chain_request *request, struct heap_plan *plan)
{
    plan->copy = copy_chain;
    memcpy(plan->words, request, sizeof *request);
}
