/* An ELF core file, from the kernel or from gcore. It is mapped, and only the pages asked for are read. */
#pragma once

#include "hstack/arch/arch.h"
#include "hstack/base/error.h"
#include "hstack/model/address_space.h"

struct core_thread {
    pid_t tid;
    pid_t inner_tid; /* as its C library knows it; gcore saves the ids of its own PID namespace */
    int signal;
    uint64_t thread_pointer;
    struct snapshot snapshot; /* without ranges */
};

struct core_segment {
    uint64_t start, size;
    const uint8_t *bytes;
    uint64_t dumped;  /* p_filesz */
    uint64_t present; /* less than that if the file was truncated */
    bool executable, writable;
};

struct core_file {
    const struct arch *arch;
    pid_t pid;
    uid_t uid;
    const char *name;                     /* of the main thread: a core holds no other thread's name */
    VECTOR(struct core_thread) threads;   /* the one that got the signal is first */
    VECTOR(struct core_segment) segments; /* by address */
    VECTOR(struct mapping) files;
    uint64_t entry, vdso;

    int fd; /* the caller's */
    uint8_t *bytes;
    uint64_t size, full_size; /* full_size is by its headers, and is greater if the file was truncated */
};

/* Close it after an error too. */
struct error *core_file_open(int fd, struct core_file *core);
void core_file_close(struct core_file *core);

const struct core_segment *core_file_segment(const struct core_file *core, uint64_t address);

/* The dumped bytes from `address` to the end of their segment; its size is 0 if there are none. */
struct memory_range core_file_range(const struct core_file *core, uint64_t address);

/* Frees the pages that have been read so far. Pointers into the file stay valid. */
void core_file_release_pages(const struct core_file *core);
