/* Reads NT_GNU_BUILD_ID with libdwelf. */
#include "hstack/elf/build_id.h"

#include <elfutils/libdwelf.h>

struct build_id build_id_of_elf(Elf *elf)
{
    struct build_id id = {0};
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (size > 0) {
        id.size = MIN((size_t)size, sizeof id.bytes);
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

struct build_id build_id_of_file(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    struct build_id id = build_id_of_elf(elf);
    elf_end(elf);
    return id;
}
