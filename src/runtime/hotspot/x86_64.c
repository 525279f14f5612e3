/* Finds the callers of HotSpot's generated x86-64 code, also where a frame is half built or half gone. */
#include "machine.h"

#include <elf.h>

enum { RAX = 0, RBX = 3, R13 = 13, WORD = 8, PUSH_RBP = 0x55, POP_RBP = 0x5d, LEAVE = 0xc9, RETURN = 0xc3 };

/* Bytes of code from `start`, with zeros after the last one that could be read. */
struct code_window {
    uint64_t start;
    size_t size;
    uint8_t bytes[2048 + 16];
};

static void read_code(const struct jvm *jvm, uint64_t start, uint64_t size, struct code_window *code)
{
    code->start = start;
    code->size =
        jvm->space->operations->read(jvm->space, start, code->bytes, MIN(size, sizeof code->bytes - 16));
    memset(code->bytes + code->size, 0, 16);
}

/* The length of `bytes` if the code starts with them, or else 0. */
#define MATCH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0 ? sizeof(bytes) - 1 : 0)

static size_t match_set_rbp(const uint8_t *code)
{
    return MATCH(code, "\x48\x8b\xec") + MATCH(code, "\x48\x89\xe5");
}

enum { ADD_RSP = 0xc4, SUB_RSP = 0xec };

static size_t match_change_rsp(const uint8_t *code, uint8_t operation, uint64_t *amount)
{
    if (code[0] != 0x48 || (code[1] != 0x81 && code[1] != 0x83) || code[2] != operation)
        return 0;
    *amount = cursor_number(&(struct cursor){code + 3, 4}, code[1] == 0x81 ? 4 : 1);
    return code[1] == 0x81 ? 7 : 4;
}

/* What lies between an epilogue's last pop and its `ret`: the checks for a safepoint and for an exception. */
static size_t match_check(const uint8_t *code)
{
    static const struct {
        const char *start;
        size_t length;
    } checks[] = {
        {"\x49\x3b\x67", 4}, {"\x49\x3b\xa7", 7}, /* cmp rsp, [r15 + n] */
        {"\x4d\x8b\x57", 4}, {"\x4d\x8b\x97", 7}, /* mov r10, [r15 + n] */
        {"\x49\xba", 10},                         /* mov r10, n */
        {"\x41\x85\x02", 3}, {"\x85\x05", 6},     /* test [r10], eax; test [rip + n], eax */
        {"\x49\x83\x7f", 5}, {"\x49\x81\x7f", 8}, /* cmp [r15 + n], 0 */
        {"\x0f\x87", 6},     {"\x0f\x85", 6},     /* ja; jne */
        {"\xc5\xf8\x77", 3},                      /* vzeroupper */
    };
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        if (memcmp(code, checks[i].start, strlen(checks[i].start)) == 0)
            return checks[i].length;
    return 0;
}

/* The caller, if `depth` bytes lie on top of the return address and rbp is untouched. */
static struct java_frame caller_at_depth(struct generated_frame *frame, uint64_t depth)
{
    uint64_t slot = frame->at.sp + depth;
    return (struct java_frame){stack_word(frame, slot), slot + WORD, frame->at.fp};
}

/* Runs the instructions from the pc on, if they are those of an epilogue. */
static bool run_epilogue(struct generated_frame *frame, struct java_frame *caller)
{
    enum { JUMP = 0xe9, BEFORE = 5 };
    struct code_window code;
    read_code(frame->jvm, frame->at.pc - BEFORE, 64, &code);
    uint64_t sp = frame->at.sp, fp = frame->at.fp, amount;
    for (const uint8_t *at = code.bytes + BEFORE; at < code.bytes + code.size;) {
        /* A method that throws removes its frame, and jumps to a stub. */
        if (*at == RETURN ||
            (*at == JUMP && at[-1] == POP_RBP && match_change_rsp(at - 5, ADD_RSP, &amount))) {
            *caller = (struct java_frame){stack_word(frame, sp), sp + WORD, fp};
            return true;
        }
        size_t length = match_change_rsp(at, ADD_RSP, &amount), prefix = *at == 0x41;
        if (length) {
            sp += amount;
        } else if (*at == LEAVE || (at[prefix] & 0xf8) == 0x58) {
            sp = *at == LEAVE ? fp : sp;
            fp = *at == LEAVE || *at == POP_RBP ? stack_word(frame, sp) : fp;
            sp += WORD;
            length = 1 + prefix;
        } else if (!(length = match_check(at))) {
            break;
        }
        at += length;
    }
    return false;
}

/* A prologue is `push rbp; sub rsp, n` or `sub rsp, n; mov [rsp + m], rbp`, after checks that leave the stack
 * alone. False if the pc is past it. */
static bool run_prologue(struct generated_frame *frame, const struct code_blob *blob, uint64_t entry,
                         struct java_frame *caller)
{
    enum { LONGEST_PROLOGUE = 128, STACK_BANG = 7 };
    if (frame->at.pc - entry >= LONGEST_PROLOGUE)
        return false;
    struct code_window code;
    read_code(frame->jvm, entry, LONGEST_PROLOGUE, &code);
    uint64_t done = frame->at.pc - entry, size = blob->frame_size, amount;
    for (size_t i = 0; i < code.size; i++) {
        const uint8_t *at = code.bytes + i;
        size_t length = match_change_rsp(at, SUB_RSP, &amount);
        if (length && amount == size - WORD) {
            *caller = caller_at_depth(frame, done > i ? amount : 0);
            return done <= i + length;
        }
        if (*at != PUSH_RBP)
            continue;
        size_t last = 1 + match_set_rbp(at + 1);
        if (size == 2 * WORD ? i == 0 || i == STACK_BANG
                             : match_change_rsp(at + last, SUB_RSP, &amount) && amount == size - 2 * WORD) {
            *caller = done > i ? caller_above(frame, frame->at.sp + 2 * WORD) : caller_at_depth(frame, 0);
            return done <= i + (size == 2 * WORD ? 0 : last);
        }
    }
    return false;
}

static struct java_frame caller_of_method(struct generated_frame *frame, const struct code_blob *blob)
{
    struct java_frame caller, at = frame->at;
    /* The methods that link a method handle have no frame. */
    if (blob->frame_size < 2 * WORD || (frame->registers && at.pc < blob->entry && at.pc < blob->frame_built))
        return caller_at_depth(frame, 0);
    if (frame->registers && (run_epilogue(frame, &caller) ||
                             (blob->osr_entry && run_prologue(frame, blob, blob->osr_entry, &caller)) ||
                             run_prologue(frame, blob, blob->entry ?: blob->code, &caller)))
        return caller;
    return caller_of_whole_frame(frame, blob);
}

/* An adapter moves the return address through rax, to make room for arguments below it. On the way to the
 * interpreter, it first leaves the caller's sp in r13. */
static void find_adapter_callers(struct generated_frame *frame, const struct code_blob *blob,
                                 struct caller_list *callers)
{
    const uint64_t *values = frame->registers->values;
    struct code_window code;
    read_code(frame->jvm, blob->code, frame->at.pc - blob->code, &code);
    bool has_saved_sp = false, has_popped = false;
    for (const uint8_t *at = code.bytes; at < code.bytes + code.size; at++) {
        has_saved_sp |= MATCH(at, "\x58\x4c\x8b\xec") || MATCH(at, "\x4c\x8d\x6c\x24\x08");
        has_popped = MATCH(at, "\x58") && at + 1 == code.bytes + code.size;
    }
    uint64_t sp = has_saved_sp ? values[R13] : frame->at.sp + (has_popped ? 0 : WORD);
    add_caller(callers, (struct java_frame){values[RAX], sp, frame->at.fp}, false);
    add_caller(callers, (struct java_frame){stack_word(frame, frame->at.sp), sp, frame->at.fp}, false);
}

/* Most stubs keep a frame pointer. The others push a few registers at most. */
static void find_stub_callers(struct generated_frame *frame, const struct code_blob *blob,
                              struct caller_list *callers)
{
    enum { MOST_PUSHES = 8 };
    struct java_frame caller, at = frame->at;
    struct code_window code;
    read_code(frame->jvm, at.pc - 1, 8, &code);
    if (frame->registers && run_epilogue(frame, &caller)) {
        add_caller(callers, caller, false);
    } else if (frame->registers && (stub_is_frameless(blob) || at.pc == blob->code ||
                                    (code.bytes[1] == PUSH_RBP && match_set_rbp(code.bytes + 2)))) {
        add_caller(callers, caller_at_depth(frame, 0), false);
    } else if (frame->registers && code.bytes[0] == PUSH_RBP && match_set_rbp(code.bytes + 1)) {
        add_caller(callers, caller_at_depth(frame, WORD), false);
    } else {
        read_code(frame->jvm, blob->code, 4, &code);
        bool sets_fp = code.bytes[0] == PUSH_RBP && match_set_rbp(code.bytes + 1);
        if (blob->frame_size && !(sets_fp && frame->registers))
            add_caller(callers, caller_of_method(frame, blob), false);
        if (at.fp >= at.sp) {
            add_caller(callers, caller_above(frame, at.fp + 2 * WORD), !(sets_fp && blob->frame_size));
            /* A method's entry barrier pushes one word before its frame pointer. */
            caller = (struct java_frame){stack_word(frame, at.fp + 2 * WORD), at.fp + 3 * WORD,
                                         stack_word(frame, at.fp)};
            add_caller(callers, caller, true);
        }
        for (uint64_t pushes = 0; pushes <= MOST_PUSHES && frame->registers; pushes++)
            add_caller(callers, caller_at_depth(frame, pushes * WORD), true);
    }
}

static void find_callers(struct generated_frame *frame, const struct code_blob *blob,
                         struct caller_list *callers)
{
    if (blob->kind != BLOB_STUB)
        add_caller(callers, caller_of_method(frame, blob), false);
    else if (frame->registers && strcmp(blob->name, "I2C/C2I adapters") == 0)
        find_adapter_callers(frame, blob, callers);
    else
        find_stub_callers(frame, blob, callers);
}

/* The register that an instruction numbers so, by its DWARF number. */
static uint64_t register_value(const struct generated_frame *frame, unsigned number)
{
    static const uint8_t dwarf[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return frame->registers->values[number < ARRAY_SIZE(dwarf) ? dwarf[number] : number];
}

/* A method ends with `leave; pop A; mov rsp, B`, and a few instructions later it jumps to A. */
static bool run_interpreter_exit(struct generated_frame *frame, struct vm_span codelet,
                                 struct java_frame *caller)
{
    enum { LONGEST_EXIT = 48, JUMP = 0xff };
    struct code_window code;
    uint64_t start = MAX(frame->at.pc - LONGEST_EXIT, codelet.start), done = frame->at.pc - start;
    read_code(frame->jvm, start, done + 8, &code);
    for (size_t i = done; i-- > 0;) {
        const uint8_t *at = code.bytes + i;
        size_t prefix = at[1] == 0x41;
        const uint8_t *pop = at + 1 + prefix, *move = pop + 1;
        if (*at == JUMP && (at[1] & 0xf8) == 0xe0 && i + 2 <= done)
            return false;
        if (*at != LEAVE || (*pop & 0xf8) != 0x58 || (move[0] & 0xfe) != 0x48 || move[1] != 0x8b ||
            (move[2] & 0xf8) != 0xe0)
            continue;
        uint64_t pc =
            done == i + 1 ? stack_word(frame, frame->at.sp) : register_value(frame, (*pop & 7) + 8 * prefix);
        *caller =
            (struct java_frame){pc, register_value(frame, (move[2] & 7) + 8 * (move[0] & 1)), frame->at.fp};
        return true;
    }
    return false;
}

/* An entry pops the return address into rax, pushes the locals, and only then builds its frame. */
static bool has_built_frame(const struct generated_frame *frame, struct vm_span codelet)
{
    struct code_window code;
    read_code(frame->jvm, codelet.start, frame->at.pc - codelet.start, &code);
    for (size_t i = 0; i < code.size; i++)
        if (MATCH(code.bytes + i, "\x50\x55") && match_set_rbp(code.bytes + i + 2))
            return true;
    return false;
}

static enum interpreter_phase find_interpreter_callers(struct generated_frame *frame, struct vm_span codelet,
                                                       bool is_entry, struct caller_list *callers)
{
    const uint64_t *values = frame->registers->values;
    struct java_frame caller, at = frame->at;
    if (is_entry && !has_built_frame(frame, codelet)) {
        add_caller(callers, (struct java_frame){stack_word(frame, at.sp), values[R13], at.fp}, false);
        add_caller(callers, (struct java_frame){values[RAX], values[R13], at.fp}, false);
        return INTERPRETER_ENTERING;
    }
    if (run_interpreter_exit(frame, codelet, &caller)) {
        add_caller(callers, caller, false);
        return INTERPRETER_LEAVING;
    }
    caller = interpreted_caller(frame);
    caller.sp = at.sp == at.fp ? values[R13] : caller.sp;
    add_caller(callers, caller, false);
    return at.sp > at.fp - METHOD_DISTANCE ? INTERPRETER_ENTERING : INTERPRETER_FRAMED;
}

static uint64_t call_target(const struct jvm *jvm, uint64_t pc)
{
    enum { FAR_CALL = 13 }; /* mov r10, target; call r10 */
    uint8_t code[FAR_CALL];
    int64_t jump;
    if (!address_space_read(jvm->space, pc - sizeof code, code, sizeof code))
        return 0;
    if (MATCH(code, "\x49\xba") && MATCH(code + 10, "\x41\xff\xd2"))
        return cursor_number(&(struct cursor){code + 2, WORD}, WORD);
    if (!arch_for_word_size(WORD)->ends_with_call(code + sizeof code, sizeof code, &jump))
        return 0;
    return jump == CALL_INDIRECT ? TARGET_UNKNOWN : pc + (uint64_t)jump;
}

/* Java 9 added the class's mirror to the frame. */
static unsigned bcp_distance(unsigned version)
{
    return (version < 9 ? 7 : 8) * WORD;
}

static int32_t stack_growth(const cs_insn *instruction)
{
    const cs_x86_op *operands = instruction->detail->x86.operands; /* the source comes first */
    unsigned id = instruction->id;
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ)
        return WORD;
    if (id == X86_INS_POP || id == X86_INS_POPFQ)
        return -WORD;
    if ((id != X86_INS_ADD && id != X86_INS_SUB) || operands[0].type != X86_OP_IMM ||
        operands[1].type != X86_OP_REG || operands[1].reg != X86_REG_RSP)
        return 0;
    return (int32_t)(id == X86_INS_SUB ? operands[0].imm : -operands[0].imm);
}

static struct instruction_flow decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
                                      uint64_t pc)
{
    if (!disassembler_decode(disassembler, code, size, pc))
        return (struct instruction_flow){0};
    const cs_insn *instruction = disassembler->instruction;
    const cs_x86_op *operand = instruction->detail->x86.operands;
    unsigned id = instruction->id;
    bool is_call = id == X86_INS_CALL,
         has_target = is_call || disassembler_in_group(disassembler, CS_GRP_JUMP);
    return (struct instruction_flow){
        .length = instruction->size,
        .falls_through = id != X86_INS_JMP && id != X86_INS_RET && id != X86_INS_HLT && id != X86_INS_UD2,
        .is_call = is_call,
        .target = has_target && operand->type == X86_OP_IMM ? (uint64_t)operand->imm : 0,
        .growth = stack_growth(instruction),
    };
}

const struct java_machine java_x86_64 = {
    .elf_machine = EM_X86_64,
    .depth_at_entry = WORD,
    .method_register = RBX,
    .bcp_register = R13,
    .bcp_distance = bcp_distance,
    .find_callers = find_callers,
    .find_interpreter_callers = find_interpreter_callers,
    .call_target = call_target,
    .needs_disassembler = true,
    .decode = decode,
};
