#include "list.h"

const struct arch *arch_native(void)
{
    return arch_list[0];
}

const struct arch *arch_for_elf(unsigned elf_machine)
{
    const struct arch *const *arch = arch_list;
    while (*arch && (*arch)->elf_machine != elf_machine)
        arch++;
    return *arch;
}

const struct arch *arch_for_word_size(unsigned word_size)
{
    const struct arch *const *arch = arch_list;
    while (*arch && (*arch)->word_size != word_size)
        arch++;
    return *arch;
}

const char *arch_syscall_name(const struct arch *arch, long number)
{
    return number >= 0 && (size_t)number < arch->syscall_count ? arch->syscall_names[number] : NULL;
}
