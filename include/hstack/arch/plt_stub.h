/* The stubs that linkers write into a procedure linkage table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct plt_section {
    unsigned elf_machine;
    uint64_t address;
    const uint8_t *code;
    size_t size;
    uint64_t got, got_plt; /* 32-bit x86 finds its slots from one of these sections */
};

struct plt_stub {
    uint64_t address, size;
    uint64_t slot; /* holds the address that it jumps to */
};

/* The stub that covers `address`, which lies in the section. False in the code for lazy binding. */
bool plt_stub_decode(const struct plt_section *section, uint64_t address, struct plt_stub *stub);
