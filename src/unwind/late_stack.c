/* Reads words of a running process that hold still. */
#include "late_stack.h"

bool late_stack_read(struct late_stack *stack, uint64_t address, uint64_t *word)
{
    uint64_t page = address / LATE_PAGE * LATE_PAGE, index = address % LATE_PAGE / sizeof *word;
    if (!page || address % sizeof *word)
        return false;
    if (page != stack->page) {
        bool is_read = address_space_read(stack->space, page, stack->copies[0], LATE_PAGE) &&
                       address_space_read(stack->space, page, stack->copies[1], LATE_PAGE);
        stack->page = is_read ? page : 0;
        if (!is_read)
            return false;
    }
    *word = stack->copies[0][index];
    return *word == stack->copies[1][index];
}
