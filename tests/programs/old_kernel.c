/* A library for LD_PRELOAD that makes /proc and perf events look as they do on Linux 3.10 for x86-64. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool is_named(const char *path, const char *name)
{
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 && strcmp(strrchr(path, '/') + 1, name) == 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!is_named(path, "children") && (flags & O_TMPFILE) != O_TMPFILE)
        return openat(AT_FDCWD, path, flags, mode);
    errno = is_named(path, "children") ? ENOENT : EISDIR;
    return -1;
}

/* The start of the last word but one, which in the `syscall` file is sp. */
static char *find_sp(char *text)
{
    char *end = strrchr(text, ' ');
    return end ? (char *)memrchr(text, ' ', (size_t)(end - text)) + 1 : NULL;
}

/* Puts sp into field 29 of `stat`. */
static void add_sp(char *text, size_t size, char *path)
{
    char call[256] = "", rest[2048], *field = strrchr(text, ')');
    memcpy(strrchr(path, '/'), "/syscall", sizeof "/syscall");
    int fd = openat(AT_FDCWD, path, O_RDONLY);
    REAL(read)(fd, call, sizeof call - 1);
    close(fd);
    unsigned long sp = 0;
    sscanf(find_sp(call) ?: "", "%lx", &sp);
    for (int number = 2; number < 29; number++)
        field = strchr(field + 1, ' ');
    snprintf(rest, sizeof rest, "%s", strchr(field + 1, ' '));
    snprintf(field, size - (size_t)(field - text), " %lu%s", sp, rest);
}

static ssize_t make_old(int fd, char *text, ssize_t length, size_t size)
{
    static const char *const newer_fields[] = {"\nNS", "\nlock:", "\nmnt_id:"};
    char link[32], path[256] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (length <= 0 || (size_t)length >= size || readlink(link, path, sizeof path - 16) < 0 ||
        strncmp(path, "/proc/", strlen("/proc/")) != 0)
        return length;
    text[length] = '\0';
    for (size_t i = 0; i < sizeof newer_fields / sizeof *newer_fields; i++)
        for (char *field; (field = strstr(text, newer_fields[i]));)
            field[1] = '_';
    if (is_named(path, "syscall") && *text != '-' && find_sp(text))
        strchr(find_sp(text), ' ')[-6] =
            strchr(find_sp(text), ' ')[-6] == '0' ? '1' : '0'; /* it is that of an earlier interrupt */
    if (!is_named(path, "stat"))
        return length;
    add_sp(text, size, path);
    return (ssize_t)strlen(text);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *buffer, size_t size)
{
    return make_old(fd, buffer, REAL(read)(fd, buffer, size), size);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    return make_old(fd, buffer, REAL(pread)(fd, buffer, size, offset), size);
}

static bool is_too_new(const struct perf_event_attr *event, long flags)
{
    return flags & PERF_FLAG_FD_CLOEXEC || event->use_clockid || event->mmap2 || event->comm_exec;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
    long arguments[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_perf_event_open && is_too_new((void *)arguments[0], (int)arguments[4])) {
        errno = EINVAL;
        return -1;
    }
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                         arguments[5]);
}
