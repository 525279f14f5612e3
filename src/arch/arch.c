/* Looks up an instruction set, and the name of a system call. */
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

static const char *name_in_table(const struct arch *arch, const struct system_call *call)
{
    return arch && call->number >= 0 && (size_t)call->number < arch->syscall_count
               ? arch->syscall_names[call->number]
               : NULL;
}

bool arch_is_socketcall(const struct arch *arch, const struct system_call *call)
{
    const char *name = name_in_table(arch, call);
    return name && strcmp(name, "socketcall") == 0;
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

    static const char *const time64_calls[] = {
        "futex",           "clock_nanosleep", "ppoll",        "pselect6",        "recvmmsg", "semtimedop",
        "rt_sigtimedwait", "io_pgetevents",   "mq_timedsend", "mq_timedreceive", "utimensat"};

    const char *name = name_in_table(arch, call);
    if (!name || arch->word_size == 8)
        return name;
    uint16_t which = (uint16_t)call->arguments[0];
    if (strcmp(name, "socketcall") == 0 && which < ARRAY_SIZE(socket_calls) && socket_calls[which])
        return socket_calls[which];
    if (strcmp(name, "ipc") == 0 && which < ARRAY_SIZE(ipc_calls) && ipc_calls[which])
        return ipc_calls[which];
    for (size_t i = 0; i < ARRAY_SIZE(time64_calls); i++)
        if (text_starts_with(name, time64_calls[i]) && strcmp(name + strlen(time64_calls[i]), "_time64") == 0)
            return time64_calls[i];
    return name;
}
