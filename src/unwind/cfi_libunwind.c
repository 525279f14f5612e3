/* Steps to the caller with libunwind. The accessors are ours, as libunwind-ptrace's miss the tables of many
 * ordinary programs. */
#include "cfi.h"
#include "hstack/dwarf/unwind_table.h"
#include "hstack/elf/libunwind_search.h"

/* libunwind sees the file at addresses that no stack can have. */
#define IMAGE_BASE (UINT64_C(0x71) << 56)
#define IMAGE_LIMIT (UINT64_C(1) << 48)

/* A corrupt FDE may claim any length. */
enum { READ_LIMIT = 1 << 20 };

struct libunwind_context {
    struct image *image;
    uint64_t address;
    struct cfi_step *step;
    unw_dyn_info_t table;
    bool found;
    unsigned reads;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct libunwind_context *context = argument;
    context->found = search_unwind_table(space, ip, &context->table, info, need_unwind_info, context) == 0;
    return context->found ? 0 : -UNW_ESTOPUNWIND; /* on UNW_ENOINFO it would guess */
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument)
{
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                         void *argument)
{
    (void)space;
    struct libunwind_context *context = argument;
    if (write || ++context->reads > READ_LIMIT)
        return -UNW_EINVAL;
    if (address - IMAGE_BASE >= IMAGE_LIMIT)
        return context->step->read_word(context->step, address, word) ? 0 : -UNW_EINVAL;

    size_t size;
    const uint8_t *bytes = image_bytes(context->image, address - IMAGE_BASE, &size);
    *word = 0;
    if (bytes)
        memcpy(word, bytes, MIN(size, sizeof *word));
    return bytes ? 0 : -UNW_EINVAL;
}

/* On x86-64 and aarch64, libunwind numbers the general registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *argument)
{
    (void)space;
    struct libunwind_context *context = argument;
    if ((unsigned)number == context->image->arch->pc) {
        *value = IMAGE_BASE + context->address;
        return 0;
    }
    return !write && registers_get(context->step->callee, (unsigned)number, value) ? 0 : -UNW_EBADREG;
}

static unw_addr_space_t address_space(void)
{
    static unw_addr_space_t space;
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    if (!space)
        space = unw_create_addr_space(&accessors, 0);
    return space;
}

/* libunwind trusts its input: it crashes on an out-of-range column, and on a division that overflows. */
bool cfi_is_safe_for_libunwind(const struct cfi_row *row, const struct arch *arch)
{
    enum { COLUMNS_OF_LIBUNWIND = 128 };
    if (row->return_column != (int)arch->return_address || !row->cfa_is_simple ||
        row->cfa_register >= arch->pc)
        return false;
    for (unsigned number = 0; number < COLUMNS_OF_LIBUNWIND; number++) {
        struct cfi_rule rule;
        cfi_row_rule(row, number, &rule);
        if (rule.kind == CFI_DAMAGED || rule.kind == CFI_EXPRESSION || rule.kind == CFI_VAL_EXPRESSION ||
            (rule.kind == CFI_REGISTER && rule.number >= arch->pc))
            return false;
    }
    return true;
}

bool cfi_step_with_libunwind(struct image *image, uint64_t address, struct cfi_step *step)
{
    uint64_t header, entries;
    size_t count;
    /* libunwind 1.6 reads DW_CFA_AARCH64_negate_ra_state as DW_CFA_GNU_window_save, and gets sp wrong. */
    if (image->arch != arch_native() || image->arch->code_address_mask != UINT64_MAX ||
        !unwind_table_index(image, &header, &entries, &count) || address >= IMAGE_LIMIT)
        return false;
    struct libunwind_context context = {
        .image = image,
        .address = address,
        .step = step,
        .table = {.start_ip = IMAGE_BASE,
                  .end_ip = IMAGE_BASE + IMAGE_LIMIT,
                  .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                  .u.rti = {.segbase = IMAGE_BASE + header,
                            .table_len = count,
                            .table_data = IMAGE_BASE + entries}},
    };
    unw_cursor_t cursor;
    int result = unw_init_remote(&cursor, address_space(), &context) < 0 ? -1 : unw_step(&cursor);
    if (result < 0 || !context.found)
        return false;

    step->is_outermost = result == 0;
    step->is_signal_frame =
        image->arch->return_address == image->arch->pc && unw_is_signal_frame(&cursor) > 0;
    step->caller.known = 0;
    for (unsigned number = 0; number <= image->arch->pc; number++) {
        unw_word_t value;
        if (unw_get_reg(&cursor, number == image->arch->pc ? UNW_REG_IP : (int)number, &value) == 0)
            registers_set(&step->caller, number, value);
    }
    return true;
}
