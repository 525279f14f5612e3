/* What musl, glibc before 2.34 and the headers of Linux before 5.14 lack. The Makefile includes this in every
 * file. Whether the running kernel has a feature is found out where it is used. */
#pragma once

#include <features.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 14, 0)
#include <linux/perf_event.h>
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#endif
#endif

#if !defined __GLIBC__ || __GLIBC_MINOR__ < 34
#define LACKS_RECENT_GLIBC

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The same on every machine. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call) \
    ({ \
        long result_; \
        while ((result_ = (long)(call)) == -1 && errno == EINTR) \
            ; \
        result_; \
    })
#endif

#ifndef ACCESSPERMS
#define ACCESSPERMS 0777
#define DEFFILEMODE 0666
#endif

#ifndef S_BLKSIZE
#define S_BLKSIZE 512
#endif

#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#define renameat2(...) ((int)syscall(SYS_renameat2, __VA_ARGS__))
#endif

#ifndef STATX_TYPE
#include <linux/stat.h>
#define statx(folder, path, flags, mask, status) ((int)syscall(SYS_statx, folder, path, flags, mask, status))
#endif

#define closefrom portable_closefrom
#define sigabbrev_np portable_sigabbrev
#define sigdescr_np strsignal
void portable_closefrom(int first);
const char *portable_sigabbrev(int number);
#endif
