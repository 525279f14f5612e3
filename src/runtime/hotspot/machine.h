/* What HotSpot's generated code looks like on one instruction set. */
#pragma once

#include "code_cache.h"
#include "hstack/arch/arch.h"
#include "hstack/arch/disassembler.h"

/* The registers that a walk of Java frames needs. The frame pointer is 0 where it is unknown. */
struct java_frame {
    uint64_t pc, sp, fp;
};

/* A frame of generated code whose caller is wanted. */
struct generated_frame {
    const struct jvm *jvm;
    const struct snapshot *snapshot;
    struct java_frame at;
    const struct registers *registers; /* all of them, if the thread was interrupted here; or else NULL */
    uint64_t missing_address;          /* the first word of the stack that was wanted, and not in the copy */
};

/* Where the caller may be. The first one that passes the walk's checks is taken. */
struct caller_list {
    unsigned count;
    struct possible_caller {
        struct java_frame frame;
        bool must_call_blob; /* it counts only if the call before its pc leads into this very blob */
    } items[12];
};

enum interpreter_phase {
    INTERPRETER_ENTERING, /* there is no frame yet, and the method is in its register */
    INTERPRETER_FRAMED,
    INTERPRETER_LEAVING, /* the frame is gone */
};

/* What `call_target` gives for a call whose target it cannot tell. */
#define TARGET_UNKNOWN UINT64_MAX

/* What an instruction does to the pc and to sp. */
struct instruction_flow {
    unsigned length; /* 0 if it cannot be decoded */
    bool falls_through, is_call;
    uint64_t target; /* of a direct jump or call; or 0 */
    int32_t growth;  /* of the stack */
};

struct java_machine {
    unsigned elf_machine;
    int32_t depth_at_entry; /* the bytes that a call pushes */
    unsigned method_register, bcp_register;
    /* How far below an interpreted frame's fp its bytecode pointer lies. */
    unsigned (*bcp_distance)(unsigned version);

    /* For compiled code and stubs. */
    void (*find_callers)(struct generated_frame *frame, const struct code_blob *blob,
                         struct caller_list *callers);
    /* For a thread that was interrupted in the interpreter. */
    enum interpreter_phase (*find_interpreter_callers)(struct generated_frame *frame, struct vm_span codelet,
                                                       bool is_entry, struct caller_list *callers);
    /* Of the call that returns to `pc`; 0 if no call ends there. */
    uint64_t (*call_target)(const struct jvm *jvm, uint64_t pc);

    bool needs_disassembler;
    struct instruction_flow (*decode)(struct disassembler *disassembler, const uint8_t *code, size_t size,
                                      uint64_t pc);
};

extern const struct java_machine java_x86_64, java_aarch64;

/* Below an interpreted frame's fp, on every instruction set. */
enum { SENDER_SP_DISTANCE = 8, METHOD_DISTANCE = 24 };

/* 0 if it was not copied. */
static inline uint64_t stack_word(struct generated_frame *frame, uint64_t address)
{
    uint64_t word;
    if (snapshot_read(frame->snapshot, address, &word, sizeof word))
        return word;
    frame->missing_address = frame->missing_address ?: address;
    return 0;
}

static inline void add_caller(struct caller_list *callers, struct java_frame frame, bool must_call_blob)
{
    if (callers->count < ARRAY_SIZE(callers->items))
        callers->items[callers->count++] = (struct possible_caller){frame, must_call_blob};
}

/* The caller of a whole frame that ends at `end`, with the caller's fp and the return address. */
static inline struct java_frame caller_above(struct generated_frame *frame, uint64_t end)
{
    return (struct java_frame){stack_word(frame, end - 8) & frame->snapshot->arch->code_address_mask, end,
                               stack_word(frame, end - 16)};
}

static inline struct java_frame interpreted_caller(struct generated_frame *frame)
{
    struct java_frame caller = caller_above(frame, frame->at.fp + 16);
    caller.sp = stack_word(frame, frame->at.fp - SENDER_SP_DISTANCE);
    return caller;
}

/* A native method may push its arguments to call the VM, but it keeps a frame pointer. */
static inline struct java_frame caller_of_whole_frame(struct generated_frame *frame,
                                                      const struct code_blob *blob)
{
    enum { MOST_SAVED_ARGUMENTS = 256 };
    uint64_t end = frame->at.sp + blob->frame_size, end_by_fp = frame->at.fp + 16;
    return caller_above(
        frame, blob->kind == BLOB_NATIVE_METHOD && end_by_fp - end < MOST_SAVED_ARGUMENTS ? end_by_fp : end);
}

static inline bool stub_is_frameless(const struct code_blob *blob)
{
    static const char *const names[] = {"vtable chunks", "InlineCacheBuffer", "MethodHandles adapters",
                                        "native signature handlers"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcmp(blob->name, names[i]) == 0)
            return true;
    return false;
}
