#include "hstack/arch/plt_stub.h"

#include <elf.h>
#include <string.h>

enum { USUAL_SIZE = 16, SHORT_SIZE = 8 };

struct cursor {
    const struct plt_section *section;
    size_t offset;
};

static bool take(struct cursor *cursor, const char *bytes, size_t size)
{
    bool matches = cursor->offset + size <= cursor->section->size &&
                   memcmp(cursor->section->code + cursor->offset, bytes, size) == 0;
    cursor->offset += matches ? size : 0;
    return matches;
}

static bool take_word(struct cursor *cursor, uint32_t *word)
{
    if (cursor->offset + sizeof *word > cursor->section->size)
        return false;
    memcpy(word, cursor->section->code + cursor->offset, sizeof *word);
    cursor->offset += sizeof *word;
    return true;
}

static bool take_x86_jump(struct cursor *cursor, uint64_t *slot)
{
    const struct plt_section *section = cursor->section;
    uint32_t operand;
    if (!take(cursor, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
        take(cursor, "\xf3\x0f\x1e\xfb", 4);  /* endbr32 */
    if (take(cursor, "\x41\xbb", 2) || take(cursor, "\xb9", 1))
        take_word(cursor, &operand); /* mold passes the stub's number in a register */
    take(cursor, "\xf2", 1);         /* bnd */

    bool from_got = take(cursor, "\xff\xa3", 2);
    if (!(from_got || take(cursor, "\xff\x25", 2)) || !take_word(cursor, &operand))
        return false;
    if (section->elf_machine == EM_X86_64) {
        *slot = section->address + cursor->offset + (int32_t)operand;
    } else {
        bool is_from_mold = take(cursor, "\xcc", 1);
        uint64_t base = is_from_mold || !section->got_plt ? section->got : section->got_plt;
        *slot = (uint32_t)(operand + (from_got ? base : 0));
    }
    return true;
}

static bool decode_x86(const struct plt_section *section, size_t offset, struct plt_stub *stub)
{
    struct cursor cursor = {section, offset - offset % SHORT_SIZE};
    stub->size = SHORT_SIZE;
    if (!take_x86_jump(&cursor, &stub->slot) || !take(&cursor, "\x66\x90", 2) || cursor.offset % SHORT_SIZE) {
        cursor.offset = offset - offset % USUAL_SIZE;
        stub->size = USUAL_SIZE;
        if (!take_x86_jump(&cursor, &stub->slot))
            return false;
    }
    stub->address = section->address + offset - offset % stub->size;
    return true;
}

/* `adrp x16, page` and `ldr x17, [x16, offset]`. */
static bool take_arm_load(struct cursor *cursor, uint64_t *slot)
{
    uint64_t page = (cursor->section->address + cursor->offset) & ~UINT64_C(0xfff);
    uint32_t adrp, ldr;
    if (!take_word(cursor, &adrp) || !take_word(cursor, &ldr) || (adrp & 0x9f00001f) != 0x90000010 ||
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
        struct cursor cursor = {section, offset - back};
        take(&cursor, bti, 4);
        if (!take_arm_load(&cursor, &stub->slot))
            continue;
        stub->address = section->address + offset - back;
        cursor.offset += 4;
        stub->size = take(&cursor, branch, 4) ? cursor.offset - (offset - back) : 20;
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
