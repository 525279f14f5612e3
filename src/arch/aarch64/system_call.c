/* Recovers a thread's system call from its code, as the kernel has cleared syscallno by the time of a stop or
 * a core dump. If the call will restart, the pc is at its svc. If not, the result has replaced the argument
 * in x0. */
#include "aarch64.h"

#include <asm/unistd.h>
#include <linux/futex.h>
#include <time.h>

enum { CALL_NUMBER = 8, LONGEST_SETUP = 16, ZERO_REGISTER = 31 };

/* The value that an instruction gave its destination, from registers that are still as it found them. */
static bool value_given(uint32_t word, const uint64_t *values, uint64_t changed, uint64_t *value)
{
    bool is_move = (word & 0x7fe0ffe0) == 0x2a0003e0, is_sxtw = (word & 0xfffffc00) == 0x93407c00;
    bool is_add = (word & 0xffc00000) == 0x91000000;
    unsigned source = bits(word, is_move ? 16 : 5, 5);
    if (!(is_move || is_sxtw || is_add) || changed & REGISTER_BIT(source) ||
        (!is_add && source == ZERO_REGISTER))
        return false;
    *value = is_add              ? values[source] + bits(word, 10, 12)
             : is_sxtw           ? (uint64_t)(int32_t)values[source]
             : bits(word, 31, 1) ? values[source]
                                 : (uint32_t)values[source];
    return true;
}

static bool is_entered_between(const uint8_t *code, size_t size, size_t after, size_t last)
{
    for (size_t at = 0; at + INSTRUCTION_SIZE <= size; at += INSTRUCTION_SIZE) {
        int64_t jump;
        if (!is_branch(instruction_at(code + at), &jump))
            continue;
        size_t target = at + (size_t)(jump * INSTRUCTION_SIZE);
        if (target > after && target <= last)
            return true;
    }
    return false;
}

/* A C library copies the argument into x0 just before the svc, and the original is still there. */
static bool recover_first_argument(const uint8_t *code, size_t size, size_t svc, const uint64_t *values,
                                   uint64_t *argument)
{
    uint64_t changed = REGISTER_BIT(0);
    for (size_t back = 1; back <= LONGEST_SETUP && back * INSTRUCTION_SIZE <= svc; back++) {
        size_t at = svc - back * INSTRUCTION_SIZE;
        uint32_t word = instruction_at(code + at);
        bool loads = (word & 0x3fc00000) == 0x39400000;
        if (!is_computation(word) && !loads)
            return false;
        if (bits(word, 0, 5) == 0)
            return value_given(word, values, changed, argument) && !is_entered_between(code, size, at, svc);
        changed |= REGISTER_BIT(bits(word, 0, 5));
    }
    return false;
}

static bool restarts_by_block(const struct system_call *call)
{
    unsigned operation = (unsigned)call->arguments[1] & FUTEX_CMD_MASK;
    bool is_futex_wait = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    return call->number == __NR_nanosleep ||
           (call->number == __NR_clock_nanosleep && !(call->arguments[1] & TIMER_ABSTIME)) ||
           (call->number == __NR_futex && is_futex_wait && call->arguments[3]);
}

/* To run the instruction now would change no register. */
static bool has_no_effect(uint32_t word, const uint64_t *values)
{
    unsigned destination = bits(word, 0, 5);
    bool is_movz = (word & 0x7fe00000) == 0x52800000;
    uint64_t value = bits(word, 5, 16);
    return destination != ZERO_REGISTER && (is_movz || value_given(word, values, 0, &value)) &&
           value == values[destination];
}

void aarch64_find_call(const uint8_t *code, size_t size, size_t offset, struct snapshot *snapshot)
{
    uint64_t *values = snapshot->registers.values;
    if (offset < INSTRUCTION_SIZE || offset + INSTRUCTION_SIZE > size)
        return;
    uint32_t previous = instruction_at(code + offset - INSTRUCTION_SIZE);
    struct system_call call = {.active = true, .number = (long)values[CALL_NUMBER]};
    memcpy(call.arguments, values, sizeof call.arguments);

    if (instruction_at(code + offset) == SVC) {
        bool can_start_again = restarts_by_block(&call) && has_no_effect(previous, values);
        values[0] = (uint64_t)(can_start_again ? RESULT_RESTART_BLOCK : RESULT_RESTART_UNLESS_HANDLED);
        snapshot->registers.known &= ~REGISTER_BIT(0);
        snapshot->call = call;
    } else if (previous == SVC) {
        if (!recover_first_argument(code, size, offset - INSTRUCTION_SIZE, values, call.arguments))
            call.arguments[0] = ARGUMENT_UNKNOWN;
        snapshot->call = call;
    }
}

/* A call that failed goes back to its svc. One that is there already goes back one more instruction,
 * for the kernel turns it into restart_syscall only if the pc is left alone. */
void aarch64_restart_call(void *regset, const struct system_call *call, bool always)
{
    (void)always;
    uint64_t *values = regset;
    values[0] = call->arguments[0];
    values[PC] -= INSTRUCTION_SIZE;
}
