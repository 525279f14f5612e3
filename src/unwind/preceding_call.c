/* Reads the bytes before an address, and asks the architecture whether they end with a call. */
#include "preceding_call.h"

enum { LONGEST_CALL = 8 };

/* The `size` bytes of `code` end at `address`. */
static struct preceding_call decode(const struct arch *arch, const uint8_t *code, size_t size,
                                    uint64_t address)
{
    int64_t jump;
    if (!arch->ends_with_call(code + size, size, &jump))
        return (struct preceding_call){PRECEDING_NO_CALL};
    if (jump == CALL_INDIRECT)
        return (struct preceding_call){PRECEDING_INDIRECT_CALL};
    return (struct preceding_call){PRECEDING_DIRECT_CALL, address + (uint64_t)jump};
}

struct preceding_call preceding_call_in_image(const struct image *image, uint64_t address)
{
    /* Near the start of a segment there are fewer bytes. */
    for (size_t size = LONGEST_CALL, available; image && image->arch && size > 0; size--) {
        const uint8_t *code = image_bytes(image, address - size, &available);
        if (code && available >= size)
            return decode(image->arch, code, size, address);
    }
    return (struct preceding_call){PRECEDING_UNREADABLE};
}

struct preceding_call preceding_call_in_memory(const struct arch *arch, struct address_space *space,
                                               uint64_t address)
{
    uint8_t code[LONGEST_CALL];
    if (!address_space_read(space, address - sizeof code, code, sizeof code))
        return (struct preceding_call){PRECEDING_UNREADABLE};
    return decode(arch, code, sizeof code, address);
}
