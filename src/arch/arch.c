#include "list.h"

#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <linux/ipc.h>
#include <linux/net.h>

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

const char *arch_call_name(const struct arch *arch, const struct system_call *call)
{
    static const char *const socket_calls[] = {
        [SYS_CONNECT] = "connect",   [SYS_ACCEPT] = "accept",     [SYS_SEND] = "send",
        [SYS_RECV] = "recv",         [SYS_SENDTO] = "send",       [SYS_RECVFROM] = "recv",
        [SYS_SENDMSG] = "sendmsg",   [SYS_RECVMSG] = "recvmsg",   [SYS_ACCEPT4] = "accept4",
        [SYS_RECVMMSG] = "recvmmsg", [SYS_SENDMMSG] = "sendmmsg",
    };
    static const char *const ipc_calls[] = {
        [SEMOP] = "semop", [SEMTIMEDOP] = "semtimedop", [MSGSND] = "msgsnd", [MSGRCV] = "msgrcv"};

    const char *name = arch && call->number >= 0 && (size_t)call->number < arch->syscall_count
                           ? arch->syscall_names[call->number]
                           : NULL;
    if (!name || arch->word_size == 8)
        return name;
    uint16_t which = (uint16_t)call->arguments[0];
    if (strcmp(name, "socketcall") == 0 && which < ARRAY_SIZE(socket_calls) && socket_calls[which])
        return socket_calls[which];
    if (strcmp(name, "ipc") == 0 && which < ARRAY_SIZE(ipc_calls) && ipc_calls[which])
        return ipc_calls[which];
    return text_ends_with(name, "_time64") ? text_intern_length(name, strlen(name) - strlen("_time64"))
                                           : name;
}
