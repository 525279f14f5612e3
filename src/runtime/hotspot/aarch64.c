/* Finds the callers of HotSpot's generated Arm code, also where a frame is half built or half gone. */
#include "machine.h"

#include <elf.h>

enum { X12 = 12, X20 = 20, X22 = 22, FP = 29, LR = 30, WORD = 8, INSTRUCTION = 4 };

#define PUSH_FRAME 0xa9bf7bfdu /* stp x29, x30, [sp, #-16]! */
#define POP_FRAME 0xa8c17bfdu  /* ldp x29, x30, [sp], #16 */
#define SET_FP 0x910003fdu     /* mov x29, sp */
#define RESET_SP 0x910003bfu   /* mov sp, x29 */
#define RETURN 0xd65f03c0u

/* Instructions from one address on; 0 after the last one that could be read. */
struct instruction_window {
    size_t count;
    uint32_t list[512 + 2];
};

static void read_code(const struct jvm *jvm, uint64_t start, uint64_t size, struct instruction_window *code)
{
    size = MIN(size, sizeof code->list - 2 * sizeof *code->list);
    code->count = jvm->space->operations->read(jvm->space, start, code->list, size) / INSTRUCTION;
    code->list[code->count] = code->list[code->count + 1] = 0;
}

static int64_t signed_field(uint32_t instruction, unsigned low, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (int64_t)((instruction >> low & (2 * sign - 1)) ^ sign) - sign;
}

/* Of add and sub with a constant, and of the loads and stores that move sp. */
static int64_t stack_growth(uint32_t instruction)
{
    if ((instruction & 0xbf8003ff) == 0x910003ff)
        return (int64_t)((instruction >> 10 & 0xfff) << (instruction >> 22 & 1 ? 12 : 0)) *
               (instruction >> 30 & 1 ? 1 : -1);
    if ((instruction & 0xfe8003e0) == 0xa88003e0)
        return -signed_field(instruction, 15, 7) * WORD;
    if ((instruction & 0xffa007e0) == 0xf80007e0)
        return -signed_field(instruction, 12, 9);
    return 0;
}

/* stp or ldp of x29 and x30 at an offset from sp. */
static bool is_frame_access(uint32_t instruction, bool is_load)
{
    return (instruction & 0xffc07fff) == (is_load ? 0xa9407bfd : 0xa9007bfd);
}

static struct instruction_flow decode_flow(uint32_t instruction, uint64_t pc)
{
    struct instruction_flow flow = {INSTRUCTION, .falls_through = true,
                                    .growth = (int32_t)stack_growth(instruction)};
    if ((instruction & 0x7c000000) == 0x14000000) { /* b, bl */
        flow.falls_through = flow.is_call = instruction >> 31;
        flow.target = pc + (uint64_t)signed_field(instruction, 0, 26) * INSTRUCTION;
    } else if ((instruction & 0xff000010) == 0x54000000 ||
               (instruction & 0x7e000000) == 0x34000000) { /* b.eq, cbz */
        flow.target = pc + (uint64_t)signed_field(instruction, 5, 19) * INSTRUCTION;
    } else if ((instruction & 0x7e000000) == 0x36000000) { /* tbz */
        flow.target = pc + (uint64_t)signed_field(instruction, 5, 14) * INSTRUCTION;
    } else if ((instruction & 0xff9ffc1f) == 0xd61f0000) { /* br, blr, ret */
        flow.falls_through = flow.is_call = (instruction >> 21 & 3) == 1;
    } else if (instruction >> 24 == 0xd4) { /* brk and its like */
        flow.falls_through = false;
    }
    return flow;
}

static struct instruction_flow decode(struct disassembler *unused, const uint8_t *code, size_t size,
                                      uint64_t pc)
{
    (void)unused;
    struct cursor bytes = {code, size};
    return decode_flow((uint32_t)cursor_number(&bytes, INSTRUCTION), pc);
}

static struct java_frame caller_in_registers(const struct generated_frame *frame)
{
    return (struct java_frame){frame->registers->values[LR], frame->at.sp, frame->at.fp};
}

/* Runs the instructions from the pc on, if they lead straight to a return. Those between the frame's removal
 * and the return only check for a safepoint or an exception. */
static bool run_epilogue(struct generated_frame *frame, struct java_frame *caller)
{
    enum { LONGEST_EPILOGUE = 10 };
    struct instruction_window code;
    read_code(frame->jvm, frame->at.pc, (uint64_t)LONGEST_EPILOGUE * INSTRUCTION, &code);
    *caller = caller_in_registers(frame);
    for (const uint32_t *at = code.list; *at; at++) {
        struct instruction_flow flow = decode_flow(*at, 0);
        if (*at == RETURN || flow.is_call || !flow.falls_through || flow.growth > 0)
            return *at == RETURN;
        if (*at == RESET_SP)
            caller->sp = caller->fp;
        if (*at == POP_FRAME || is_frame_access(*at, true)) {
            uint64_t slot = caller->sp + (*at == POP_FRAME ? 0 : (uint64_t)signed_field(*at, 15, 7) * WORD);
            *caller =
                (struct java_frame){stack_word(frame, slot + WORD), caller->sp, stack_word(frame, slot)};
        }
        caller->sp -= (uint64_t)flow.growth;
    }
    return false;
}

/* Runs the instructions from the entry to the pc. False if they have built the whole frame. */
static bool run_prologue(struct generated_frame *frame, const struct code_blob *blob, uint64_t entry,
                         struct java_frame *caller)
{
    enum { LONGEST_PROLOGUE = 128 };
    if (frame->at.pc - entry >= LONGEST_PROLOGUE)
        return false;
    struct instruction_window code;
    read_code(frame->jvm, entry, frame->at.pc - entry, &code);
    uint64_t depth = 0;
    bool has_saved = false;
    for (size_t i = 0; i < code.count && !(has_saved && depth >= blob->frame_size); i++) {
        depth += (uint64_t)stack_growth(code.list[i]);
        has_saved |= code.list[i] == PUSH_FRAME || is_frame_access(code.list[i], false);
    }
    *caller = has_saved ? caller_above(frame, frame->at.sp + depth) : caller_in_registers(frame);
    caller->sp = frame->at.sp + depth;
    return !has_saved || depth < blob->frame_size;
}

static void add_method_callers(struct generated_frame *frame, const struct code_blob *blob,
                               struct caller_list *callers)
{
    struct java_frame caller, at = frame->at;
    bool is_frameless = blob->frame_size < UINT64_C(2) * WORD;
    if (frame->registers && (is_frameless || (at.pc < blob->entry && at.pc < blob->frame_built))) {
        caller = caller_in_registers(frame);
    } else if (!frame->registers ||
               !(run_epilogue(frame, &caller) ||
                 (blob->osr_entry && run_prologue(frame, blob, blob->osr_entry, &caller)) ||
                 run_prologue(frame, blob, blob->entry ?: blob->code, &caller))) {
        caller = caller_of_whole_frame(frame, blob);
    }
    add_caller(callers, caller, false);
}

/* On the way to the interpreter, an adapter copies sp to a register, and then lowers it. */
static struct java_frame caller_of_adapter(struct generated_frame *frame, const struct code_blob *blob)
{
    struct instruction_window code;
    read_code(frame->jvm, blob->code, frame->at.pc - blob->code, &code);
    struct java_frame caller = caller_in_registers(frame);
    for (size_t i = 0; i < code.count; i++)
        if ((code.list[i] & ~31u) == (SET_FP & ~31u) && (code.list[i] & 31) < FP)
            caller.sp = frame->registers->values[code.list[i] & 31];
    return caller;
}

static void add_stub_callers(struct generated_frame *frame, const struct code_blob *blob,
                             struct caller_list *callers)
{
    struct instruction_window first, next;
    read_code(frame->jvm, blob->code, INSTRUCTION, &first);
    read_code(frame->jvm, frame->at.pc, INSTRUCTION, &next);
    struct java_frame caller;
    bool sets_fp = first.list[0] == PUSH_FRAME;
    if (frame->registers && strcmp(blob->name, "I2C/C2I adapters") == 0) {
        add_caller(callers, caller_of_adapter(frame, blob), false);
    } else if (frame->registers && (stub_is_frameless(blob) || next.list[0] == PUSH_FRAME)) {
        add_caller(callers, caller_in_registers(frame), false);
    } else if (frame->registers && next.list[0] == SET_FP) {
        add_caller(callers, caller_above(frame, frame->at.sp + UINT64_C(2) * WORD), false);
    } else if (blob->frame_size && !sets_fp) {
        /* A call of the VM may have pushed its return address, for the VM to find. */
        frame->at.sp += !frame->registers && stack_growth(next.list[0]) == -2 * WORD ? 2 * WORD : 0;
        add_method_callers(frame, blob, callers);
    } else {
        if (frame->registers && run_epilogue(frame, &caller))
            add_caller(callers, caller, false);
        if (frame->at.fp >= frame->at.sp)
            add_caller(callers, caller_above(frame, frame->at.fp + UINT64_C(2) * WORD), !blob->frame_size);
        if (frame->registers)
            add_caller(callers, caller_in_registers(frame), true);
    }
}

static void find_callers(struct generated_frame *frame, const struct code_blob *blob,
                         struct caller_list *callers)
{
    (blob->kind == BLOB_STUB ? add_stub_callers : add_method_callers)(frame, blob, callers);
}

/* An entry sets x29 once it has stored the method. Later it stores the caller's sp, from a register that
 * depends on the version. False if the pc is past that. */
static bool run_interpreter_entry(struct generated_frame *frame, struct vm_span codelet,
                                  struct java_frame *caller)
{
    const uint32_t add_fp = 0x910143fd, store_sp = 0xa90403ff; /* add x29, sp, #80; stp xzr, xN, [sp, #64] */
    struct instruction_window code;
    read_code(frame->jvm, codelet.start, codelet.end - codelet.start, &code);
    *caller = caller_in_registers(frame);
    for (size_t i = 0, done = (frame->at.pc - codelet.start) / INSTRUCTION; i < code.count; i++) {
        if (code.list[i] == add_fp && i < done)
            *caller = caller_above(frame, frame->at.fp + UINT64_C(2) * WORD);
        if ((code.list[i] & 0xffff83ff) == store_sp) {
            caller->sp = frame->registers->values[code.list[i] >> 10 & 31];
            return i >= done;
        }
    }
    return true;
}

/* A method ends with the caller's sp in x20: `mov sp, x29; ldp x29, x30, [sp], #16`, and soon a return. */
static bool run_interpreter_exit(struct generated_frame *frame, struct java_frame *caller)
{
    enum { LONGEST_EXIT = 8 };
    struct instruction_window code;
    read_code(frame->jvm, frame->at.pc - (uint64_t)LONGEST_EXIT * INSTRUCTION,
              (uint64_t)(LONGEST_EXIT + 1) * INSTRUCTION, &code);
    for (size_t i = LONGEST_EXIT;
         code.count > LONGEST_EXIT && i-- > 0 && decode_flow(code.list[i], 0).falls_through;)
        if (code.list[i] == RESET_SP && code.list[i + 1] == POP_FRAME) {
            *caller = i + 1 == LONGEST_EXIT ? caller_above(frame, frame->at.fp + UINT64_C(2) * WORD)
                                            : caller_in_registers(frame);
            caller->sp = MAX(frame->registers->values[X20] & ~UINT64_C(15), frame->at.sp);
            return true;
        }
    return false;
}

static enum interpreter_phase find_interpreter_callers(struct generated_frame *frame, struct vm_span codelet,
                                                       bool is_entry, struct caller_list *callers)
{
    struct java_frame caller;
    enum interpreter_phase phase = is_entry && run_interpreter_entry(frame, codelet, &caller)
                                       ? INTERPRETER_ENTERING
                                   : run_interpreter_exit(frame, &caller) ? INTERPRETER_LEAVING
                                                                          : INTERPRETER_FRAMED;
    add_caller(callers, phase == INTERPRETER_FRAMED ? interpreted_caller(frame) : caller, false);
    return phase;
}

/* A far call builds its target with adrp and add, or with movz and movk. */
static uint64_t call_target(const struct jvm *jvm, uint64_t pc)
{
    uint32_t code[5];
    if (!address_space_read(jvm->space, pc - sizeof code, code, sizeof code))
        return 0;
    uint32_t call = code[ARRAY_SIZE(code) - 1];
    struct instruction_flow flow = decode_flow(call, pc - INSTRUCTION);
    if (!flow.is_call || flow.target)
        return flow.is_call ? flow.target : 0;
    uint64_t target = 0;
    for (size_t i = 0; i + 1 < ARRAY_SIZE(code); i++) {
        uint64_t page = (pc - sizeof code + i * INSTRUCTION) & ~UINT64_C(0xfff);
        uint64_t part = (uint64_t)(code[i] >> 5 & 0xffff) << 16 * (code[i] >> 21 & 3);
        if ((code[i] & 31) != (call >> 5 & 31))
            continue;
        if ((code[i] & 0x9f000000) == 0x90000000)
            target = page + ((uint64_t)signed_field(code[i], 5, 19) * 4 + (code[i] >> 29 & 3)) * 0x1000;
        else if (code[i] >> 22 == 0x244)
            target += code[i] >> 10 & 0xfff;
        else
            target = code[i] >> 23 == 0x1a5 ? part : code[i] >> 23 == 0x1e5 ? target | part : 0;
    }
    return target ?: TARGET_UNKNOWN;
}

/* Java 9 added the class's mirror to the frame, and a word for alignment. */
static unsigned bcp_distance(unsigned version)
{
    return (version < 9 ? 7 : 9) * WORD;
}

const struct java_machine java_aarch64 = {
    .elf_machine = EM_AARCH64,
    .method_register = X12,
    .bcp_register = X22,
    .bcp_distance = bcp_distance,
    .find_callers = find_callers,
    .find_interpreter_callers = find_interpreter_callers,
    .call_target = call_target,
    .decode = decode,
};
