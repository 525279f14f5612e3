/* Replaces the functions that only a recent glibc has. */
#include "hstack/base/portable.h"

#ifdef LACKS_RECENT_GLIBC
#include "hstack/base/text.h"
#include "hstack/base/vector.h"

#include <dirent.h>
#include <fcntl.h>

/* For a child of fork, so it allocates nothing. */
void portable_closefrom(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    close(first); /* there may be no descriptor left for the folder */
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent entries[8];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (char *at = (char *)entries; at < (char *)entries + size; at += ((struct dirent *)at)->d_reclen) {
            const char *name = ((struct dirent *)at)->d_name;
            int fd = (int)strtol(name, NULL, 10);
            if (*name != '.' && fd >= first && fd != folder)
                close(fd);
        }
    close(folder);
}

const char *portable_sigabbrev(int number)
{
    const char *name = strsigno(number);
    return name && text_starts_with(name, "SIG") ? name + strlen("SIG") : NULL;
}
#endif
