#include "hstack/model/space.h"

bool space_read(struct space *space, uint64_t address, void *buffer, size_t size)
{
    return space->operations->read && space->operations->read(space, address, buffer, size) == size;
}
