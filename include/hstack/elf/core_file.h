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

typedef VECTOR(struct mapping) mapping_list;

struct core_file {
    const struct arch *arch;
    pid_t pid;
    uid_t uid;
    const char *name;                     /* of the main thread: a core holds no other thread's name */
    VECTOR(struct core_thread) threads;   /* the one that got the signal is first */
    VECTOR(struct core_segment) segments; /* by address */
    mapping_list files;                   /* by its NT_FILE note, which it may lack */
    uint64_t entry, vdso, program_headers, program_path; /* addresses from the auxiliary vector, or 0 */
    uint64_t page_size;

    int fd; /* the caller's */
    uint8_t *bytes;
    uint64_t size, full_size; /* full_size is by its headers, and is greater if the file was truncated */
};

/* Close it after an error too. */
struct error *core_file_open(int fd, struct core_file *core);
void core_file_close(struct core_file *core);

/* The size of a core by the program headers in its first bytes; 0 if it is no ELF file. */
uint64_t core_file_declared_size(const void *start, size_t size);

const struct core_segment *core_file_segment(const struct core_file *core, uint64_t address);

/* The dumped bytes from `address` to the end of their segment; its size is 0 if there are none. */
struct memory_range core_file_range(const struct core_file *core, uint64_t address);

/* The 4 KiB at `address`, if they were dumped and begin with an ELF header. Otherwise its size is 0. */
struct memory_range core_file_elf_page(const struct core_file *core, uint64_t address);

/* Frees the pages that have been read so far. Pointers into the file stay valid. */
void core_file_release_pages(const struct core_file *core);
