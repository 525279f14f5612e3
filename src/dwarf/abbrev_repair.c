/* Scans .debug_abbrev, and edits it. A longer form code moves each unit's offset into it. */
#include "abbrev_repair.h"

#include "hstack/base/bytes.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"
#include "hstack/base/search.h"

#include <dwarf.h>

typedef VECTOR(uint64_t) offset_list;

/* Offsets in the section. */
struct abbrev_findings {
    offset_list sup_forms;
    offset_list skeleton_flags; /* of DW_CHILDREN_* */
};

static void findings_free(struct abbrev_findings *found)
{
    VECTOR_FREE(&found->sup_forms);
    VECTOR_FREE(&found->skeleton_flags);
}

static struct abbrev_findings scan(const Elf_Data *section)
{
    struct abbrev_findings found = {0};
    for (struct cursor in = {section->d_buf, section->d_size}; in.left && !in.failed;) {
        if (cursor_varint(&in) == 0) /* the end of a table */
            continue;
        uint64_t tag = cursor_varint(&in), flag = section->d_size - in.left;
        cursor_bytes(&in, 1);
        for (uint64_t attribute = 1, form = 1; (attribute || form) && !in.failed;) {
            attribute = cursor_varint(&in);
            size_t left = in.left;
            form = cursor_varint(&in);
            if (form == DW_FORM_ref_sup4 && in.left == left - 1)
                VECTOR_PUSH(&found.sup_forms, section->d_size - left);
            if (tag == DW_TAG_compile_unit && attribute == DW_AT_GNU_dwo_name)
                VECTOR_PUSH(&found.skeleton_flags, flag);
            if (form == DW_FORM_implicit_const)
                cursor_varint(&in);
        }
    }
    return found;
}

static void move_offsets(const Elf_Data *units, const offset_list *forms)
{
    uint64_t length;
    size_t width;
    for (uint64_t at = 0; units && dwarf_read_length(units->d_buf, units->d_size, &at, &length, &width) &&
                          length <= units->d_size - at;
         at += length) {
        struct cursor in = {(const uint8_t *)units->d_buf + at, length};
        if (cursor_number(&in, 2) >= 5)
            cursor_bytes(&in, 2); /* the unit's type, and the size of an address */
        uint8_t *field = (uint8_t *)in.at;
        uint64_t offset = cursor_number(&in, width);
        offset += SEARCH_FIRST(forms->count, i, forms->items[i] >= offset);
        if (field && !in.failed)
            memcpy(field, &offset, width);
    }
}

void abbrev_replace_sup_forms(struct dwarf_file *file)
{
    const Elf_Data *old = file->sections[SECTION_ABBREV].data;
    if (!old || !dwarf_file_load(file, SECTION_INFO) || !dwarf_file_load_from(file, SECTION_ABBREV))
        return;
    CLEANUP(findings_free) struct abbrev_findings found = scan(old);
    CLEANUP(bytes_free) struct bytes new = {0};
    size_t copied = 0;
    VECTOR_FOR_EACH (form, &found.sup_forms) {
        bytes_append(&new, (const uint8_t *)old->d_buf + copied, *form - copied);
        bytes_append_varint(&new, DW_FORM_GNU_ref_alt);
        copied = *form + 1;
    }
    bytes_append(&new, (const uint8_t *)old->d_buf + copied, old->d_size - copied);
    move_offsets(file->sections[SECTION_INFO].data, &found.sup_forms);
    move_offsets(file->sections[SECTION_TYPES].data, &found.sup_forms);
    dwarf_file_replace(file, SECTION_ABBREV, new.items, new.count);
}

void abbrev_empty_skeletons(struct dwarf_file *file)
{
    /* Split DWARF always has .debug_addr, and DWARF 4 otherwise has none. */
    static const uint8_t dwo_name[] = {0x80 | (DW_AT_GNU_dwo_name & 0x7f), DW_AT_GNU_dwo_name >> 7};
    const Elf_Data *section = file->sections[SECTION_ABBREV].data;
    if (!section || !file->sections[SECTION_ADDR].data || !dwarf_file_load(file, SECTION_ABBREV) ||
        !memmem(section->d_buf, section->d_size, dwo_name, sizeof dwo_name))
        return;
    CLEANUP(findings_free) struct abbrev_findings found = scan(section);
    VECTOR_FOR_EACH (flag, &found.skeleton_flags)
        ((uint8_t *)section->d_buf)[*flag] = DW_CHILDREN_no;
}
