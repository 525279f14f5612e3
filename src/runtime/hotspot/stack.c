/* Names one frame of generated code, and checks each place where its caller may be. */
#include "stack.h"

#include "flow.h"
#include "hstack/base/cleanup.h"

/* The frame that the VM makes to call Java holds its arguments and the registers that C keeps. */
enum { SMALLEST_ENTRY_FRAME = 96, ENTRY_CODE_REACH = 192 };

/* A frame that was deoptimised returns to its method's handler, and holds the true pc. */
static bool is_deoptimized(const struct code_blob *blob, uint64_t pc)
{
    return blob->kind == BLOB_METHOD && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

static bool is_entry_frame(const struct java_code *code, uint64_t pc)
{
    return pc + ENTRY_CODE_REACH - code->call_stub_return < UINT64_C(2) * ENTRY_CODE_REACH;
}

static bool is_valid_caller(struct java_code *code, const struct java_frame *callee,
                            const struct code_blob *callee_blob, const struct possible_caller *possible)
{
    const struct java_frame *caller = &possible->frame;
    if (!caller->pc || caller->sp < callee->sp)
        return false;
    bool is_stub = callee_blob->kind == BLOB_STUB;
    if (!code_cache_holds(&code->cache, caller->pc))
        return is_stub &&
               (callee->pc == code->call_stub_return || code->machine->call_target(code->jvm, caller->pc)) &&
               (!possible->must_call_blob || caller->sp - callee->sp < SMALLEST_ENTRY_FRAME);
    if (possible->must_call_blob)
        return vm_span_holds(callee_blob->span, code->machine->call_target(code->jvm, caller->pc));

    struct code_blob *blob = code_cache_find(&code->cache, caller->pc, code->time);
    if (!blob)
        return false;
    if (blob->kind == BLOB_INTERPRETER || caller->pc == code->call_stub_return)
        return caller->fp >= caller->sp || !caller->fp;
    if (blob->kind == BLOB_METHOD &&
        (is_deoptimized(blob, caller->pc) || scopes_have_record(code, blob, caller->pc)))
        return true;
    return (is_stub || blob->kind != BLOB_METHOD) && code->machine->call_target(code->jvm, caller->pc);
}

static enum trace_end move_to_caller(struct java_code *code, struct generated_frame *frame,
                                     const struct code_blob *blob, const struct caller_list *callers)
{
    for (const struct possible_caller *caller = callers->items; caller < callers->items + callers->count;
         caller++)
        if (is_valid_caller(code, &frame->at, blob, caller)) {
            frame->at = caller->frame;
            return TRACE_COMPLETE;
        }
    return frame->missing_address ? TRACE_COPY_ENDED : TRACE_NO_UNWIND_INFO;
}

static void add_stub_site(struct java_code *code, const char *name, struct java_step *step)
{
    AUTO_FREE char *function = text_format("[%s]", name);
    for (char *space = function; (space = strchr(space, ' '));)
        *space = '_';
    VECTOR_PUSH(&step->sites, runtime_site(code->runtime, &(struct location){text_intern(function)}, true));
}

static bool holds_bcp(const struct java_method *method, uint64_t bcp)
{
    return bcp - method->code < method->code_size;
}

/* The frame's own copy of the bytecode pointer is that of its latest call. */
static struct site *interpreted_site(struct java_code *code, struct java_step *step)
{
    struct generated_frame *frame = &step->frame;
    uint64_t address = stack_word(frame, frame->at.fp - METHOD_DISTANCE);
    uint64_t slot = frame->at.fp - code->machine->bcp_distance(code->jvm->layout.version);
    const struct java_method *method = java_method_find(code->jvm, &code->methods, address, code->time);
    if (!method)
        return NULL;
    uint64_t bcp = !method->code_size || slot < frame->at.sp ? method->code
                   : holds_bcp(method, step->bcp)            ? step->bcp
                                                             : stack_word(frame, slot);
    return bcp == method->code || holds_bcp(method, bcp)
               ? java_method_site(code, address, (uint32_t)(bcp - method->code))
               : NULL;
}

static enum trace_end step_interpreted(struct java_code *code, const struct code_blob *blob,
                                       struct java_step *step)
{
    struct generated_frame *frame = &step->frame;
    struct caller_list callers = {0};
    enum interpreter_phase phase = INTERPRETER_FRAMED;
    const struct codelet *codelet = frame->registers ? code_cache_codelet(&code->cache, frame->at.pc) : NULL;
    if (codelet) {
        char description[32];
        vm_text(code->jvm->space, codelet->description, description, sizeof description);
        phase = code->machine->find_interpreter_callers(
            frame, codelet->span, text_starts_with(description, "method entry"), &callers);
    } else if (frame->at.fp) {
        add_caller(&callers, interpreted_caller(frame), false);
    } else {
        add_stub_site(code, blob->name, step);
        return TRACE_NEEDS_REGISTER;
    }

    struct site *site =
        phase == INTERPRETER_FRAMED ? interpreted_site(code, step)
        : phase == INTERPRETER_ENTERING
            ? java_method_site(code, frame->registers->values[code->machine->method_register], 0)
            : NULL;
    if (site)
        VECTOR_PUSH(&step->sites, site);
    else
        add_stub_site(code, blob->name, step);
    callers.count *= site || phase != INTERPRETER_FRAMED;
    return move_to_caller(code, frame, blob, &callers);
}

static enum trace_end step_entry_frame(struct java_code *code, const struct code_blob *blob,
                                       struct java_step *step)
{
    struct generated_frame *frame = &step->frame;
    struct caller_list callers = {0};
    add_stub_site(code, "call_stub", step);
    if (!frame->at.fp)
        return TRACE_NEEDS_REGISTER;
    add_caller(&callers, caller_above(frame, frame->at.fp + 2 * sizeof(uint64_t)), false);
    return move_to_caller(code, frame, blob, &callers);
}

enum trace_end java_step(struct java_code *code, struct java_step *step)
{
    struct generated_frame *frame = &step->frame;
    step->sites.count = frame->missing_address = 0;
    code_cache_drop_replaced(&code->cache);
    struct code_blob *blob = code_cache_find(&code->cache, frame->at.pc, code->time);
    if (!blob)
        return TRACE_CODE_CHANGED;
    if (blob->kind == BLOB_INTERPRETER)
        return step_interpreted(code, blob, step);

    struct caller_list callers = {0};
    if (blob->kind == BLOB_STUB) {
        if (is_entry_frame(code, frame->at.pc) &&
            (!frame->registers || frame->at.fp - frame->at.sp >= SMALLEST_ENTRY_FRAME))
            return step_entry_frame(code, blob, step);
        add_stub_site(code, blob->name, step);
    } else {
        bool is_patched = is_deoptimized(blob, frame->at.pc);
        uint64_t pc = is_patched ? stack_word(frame, frame->at.sp + blob->original_pc_offset) : frame->at.pc;
        if (!vm_span_holds(blob->span, pc) ||
            !scopes_find(code, blob, pc, frame->registers && !is_patched, &step->sites))
            return frame->missing_address ? TRACE_COPY_ENDED : TRACE_CORRUPT;
        if (blob->kind == BLOB_METHOD && (frame->registers || !scopes_have_record(code, blob, pc)))
            frame->at.sp += flow_pushed_bytes(code, blob, pc);
    }
    code->machine->find_callers(frame, blob, &callers);
    return move_to_caller(code, frame, blob, &callers);
}
