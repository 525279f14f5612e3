/* The build id of an ELF file. Its size is 0 if the file has none, or is not an ELF file. */
#pragma once

#include "hstack/model/maps.h"

#include <libelf.h>

/* `elf` may be NULL, or a file's first page alone. */
struct build_id build_id_of_elf(Elf *elf);

/* Reads the file as it is now, and leaves `fd` open. */
struct build_id build_id_of_file(int fd);
