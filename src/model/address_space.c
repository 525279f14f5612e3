/* Reads memory through the operations of an address space. */
#include "hstack/model/address_space.h"

bool address_space_read(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
    return space->operations->read && space->operations->read(space, address, buffer, size) == size;
}
