/* Decodes the PLT stubs of GNU ld, gold, lld and mold, for x86 and Arm. */
#include "hstack/arch/plt_stub.h"

#include <elf.h>
#include <string.h>

enum { USUAL_SIZE = 16, SHORT_SIZE = 8 };

struct stub_reader {
    const struct plt_section *section;
    size_t offset;
};

static bool take(struct stub_reader *reader, const char *bytes, size_t size)
{
    bool matches = reader->offset + size <= reader->section->size &&
                   memcmp(reader->section->code + reader->offset, bytes, size) == 0;
    reader->offset += matches ? size : 0;
    return matches;
}

static bool take_word(struct stub_reader *reader, uint32_t *word)
{
    if (reader->offset + sizeof *word > reader->section->size)
        return false;
    memcpy(word, reader->section->code + reader->offset, sizeof *word);
    reader->offset += sizeof *word;
    return true;
}

static bool take_x86_jump(struct stub_reader *reader, uint64_t *slot)
{
    const struct plt_section *section = reader->section;
    uint32_t operand;
    if (!take(reader, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
        take(reader, "\xf3\x0f\x1e\xfb", 4);  /* endbr32 */
    if (take(reader, "\x41\xbb", 2) || take(reader, "\xb9", 1))
        take_word(reader, &operand); /* mold passes the stub's number in a register */
    take(reader, "\xf2", 1);         /* bnd */

    bool from_got = take(reader, "\xff\xa3", 2);
    if (!(from_got || take(reader, "\xff\x25", 2)) || !take_word(reader, &operand))
        return false;
    if (section->elf_machine == EM_X86_64) {
        *slot = section->address + reader->offset + (int32_t)operand;
    } else {
        bool is_from_mold = take(reader, "\xcc", 1);
        uint64_t base = is_from_mold || !section->got_plt ? section->got : section->got_plt;
        *slot = (uint32_t)(operand + (from_got ? base : 0));
    }
    return true;
}

static bool decode_x86(const struct plt_section *section, size_t offset, struct plt_stub *stub)
{
    struct stub_reader reader = {section, offset - offset % SHORT_SIZE};
    stub->size = SHORT_SIZE;
    if (!take_x86_jump(&reader, &stub->slot) || !take(&reader, "\x66\x90", 2) || reader.offset % SHORT_SIZE) {
        reader.offset = offset - offset % USUAL_SIZE;
        stub->size = USUAL_SIZE;
        if (!take_x86_jump(&reader, &stub->slot))
            return false;
    }
    stub->address = section->address + offset - offset % stub->size;
    return true;
}

/* `adrp x16, page` and `ldr x17, [x16, offset]`. */
static bool take_arm_load(struct stub_reader *reader, uint64_t *slot)
{
    uint64_t page = (reader->section->address + reader->offset) & ~UINT64_C(0xfff);
    uint32_t adrp, ldr;
    if (!take_word(reader, &adrp) || !take_word(reader, &ldr) || (adrp & 0x9f00001f) != 0x90000010 ||
        (ldr & 0xffc003ff) != 0xf9400211)
        return false;
    uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    *slot = page + (int64_t)(int32_t)(pages << 11) * 2 + (ldr >> 10 & 0xfff) * 8;
    return true;
}

/* Branch protection makes a stub 24 bytes long, so look back for its start. */
static bool decode_arm(const struct plt_section *section, size_t offset, struct plt_stub *stub)
{
    static const char bti[] = "\x5f\x24\x03\xd5", branch[] = "\x20\x02\x1f\xd6";
    offset -= offset % 4;
    for (size_t back = 0; back <= offset && back < 24; back += 4) {
        struct stub_reader reader = {section, offset - back};
        take(&reader, bti, 4);
        if (!take_arm_load(&reader, &stub->slot))
            continue;
        stub->address = section->address + offset - back;
        reader.offset += 4;
        stub->size = take(&reader, branch, 4) ? reader.offset - (offset - back) : 20;
        return back < stub->size;
    }
    return false;
}

bool plt_stub_decode(const struct plt_section *section, uint64_t address, struct plt_stub *stub)
{
    if (section->elf_machine == EM_AARCH64)
        return decode_arm(section, address - section->address, stub);
    return (section->elf_machine == EM_X86_64 || section->elf_machine == EM_386) &&
           decode_x86(section, address - section->address, stub);
}
