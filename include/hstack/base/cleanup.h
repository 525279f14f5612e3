/* Scope-exit cleanup. A guard takes a pointer to the variable that it guards. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(guard) __attribute__((cleanup(guard)))
#define AUTO_FREE CLEANUP(guard_free)
#define AUTO_CLOSE CLEANUP(guard_close)
#define AUTO_FCLOSE CLEANUP(guard_fclose)

/* Gives the pointer's value and sets it to NULL, so that its guard does nothing. */
#define TAKE(pointer) \
    ({ \
        __auto_type taken_ = (pointer); \
        (pointer) = NULL; \
        taken_; \
    })

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void guard_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void guard_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void guard_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}
