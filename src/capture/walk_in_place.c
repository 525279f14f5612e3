/* Walks a held thread with libunwind-ptrace, only to find which pages of its stack to copy. The trace is made
 * from those pages after the thread's release, so a wrong step here cannot give a wrong frame. */
#include "walk_in_place.h"

#include "hstack/arch/arch.h"
#include "hstack/base/memory.h"
#include "hstack/elf/libunwind_search.h"
#include "hstack/os/process_memory.h"

#include <dwarf.h>
#include <elf.h>
#include <libunwind-ptrace.h>

enum {
    CACHED_WORDS = 256,
    MOST_PEEKS = 1 << 16, /* a corrupt table may claim any length */
    MOST_SEGMENTS = 32,
    MAPPINGS_BEFORE_CODE = 2, /* how far the ELF header may be from a file's code */
    SMALL_REST = 256 << 10,
};

struct walker {
    pid_t tid;
    void *ptrace_info; /* libunwind-ptrace's state */
    const struct mapping_spans *mappings;
    unw_dyn_info_t table; /* of the latest frame's file */
    bool lacks_table;
    unsigned peeks;
    struct cached_word {
        unw_word_t address, value;
    } words[CACHED_WORDS];
};

static bool read_memory(const struct walker *walker, uint64_t address, void *buffer, size_t size)
{
    return process_memory_read(walker->tid, address, buffer, size) == (ssize_t)size;
}

static bool read_table_header(struct walker *walker, uint64_t address, struct address_span code)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, entry_encoding;
        uint32_t eh_frame, count;
    } header;
    if (!read_memory(walker, address, &header, sizeof header) || header.version != 1 ||
        header.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    walker->table = (unw_dyn_info_t){
        .start_ip = code.start,
        .end_ip = code.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = address, .table_len = header.count, .table_data = address + sizeof header},
    };
    return true;
}

/* False unless an ELF file is loaded at `base`, covers `ip`, and has an .eh_frame_hdr. */
static bool read_table_of_file(struct walker *walker, uint64_t base, uint64_t ip)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!read_memory(walker, base, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phnum > MOST_SEGMENTS ||
        !read_memory(walker, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;

    const Elf64_Phdr *first = NULL, *index = NULL;
    struct address_span code = {0};
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_GNU_EH_FRAME)
            index = segment;
        if (segment->p_type != PT_LOAD)
            continue;
        first = first ? first : segment;
        uint64_t start = base + first->p_offset + (segment->p_vaddr - first->p_vaddr);
        if (ip - start < segment->p_memsz)
            code = (struct address_span){start, start + segment->p_memsz};
    }
    return first && index && code.end &&
           read_table_header(walker, base + first->p_offset + (index->p_vaddr - first->p_vaddr), code);
}

static bool find_table(struct walker *walker, uint64_t ip)
{
    if (ip >= walker->table.start_ip && ip < walker->table.end_ip)
        return true;
    const struct address_span *code = mapping_spans_find(walker->mappings, ip);
    for (ptrdiff_t back = 0; code && back <= MIN(MAPPINGS_BEFORE_CODE, code - walker->mappings->list); back++)
        if (read_table_of_file(walker, code[-back].start, ip))
            return true;
    return false;
}

/* Replaces _UPT_find_proc_info, which reads the maps and opens a file each time that the walk enters one. It
 * would also open whatever the target has put at that path, and abort on a table that it does not know. */
static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct walker *walker = argument;
    if (find_table(walker, ip) &&
        search_unwind_table(space, ip, &walker->table, info, need_unwind_info, walker) == 0)
        return 0;
    walker->lacks_table = true;
    return -UNW_ESTOPUNWIND; /* on UNW_ENOINFO it would guess */
}

/* libunwind reads its tables a byte at a time, and each read would be a system call. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    struct walker *walker = argument;
    struct cached_word *word = &walker->words[address / sizeof address % CACHED_WORDS];
    if (write || !address)
        return -UNW_EINVAL;
    if (word->address != address) {
        if (++walker->peeks > MOST_PEEKS ||
            _UPT_access_mem(space, address, value, 0, walker->ptrace_info) < 0)
            return -UNW_EINVAL;
        *word = (struct cached_word){address, *value};
    }
    *value = word->value;
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                           void *argument)
{
    struct walker *walker = argument;
    return write ? -UNW_EREADONLYREG : _UPT_access_reg(space, number, value, 0, walker->ptrace_info);
}

/* True at the outermost frame. `sp` is that of the last frame whose pieces were added. */
static bool add_frames(struct stack_pieces *pieces, const struct walker *walker, unw_cursor_t *cursor,
                       uint64_t *sp)
{
    for (size_t frames = 0; frames < pieces->most_frames; frames++) {
        unw_word_t frame;
        if (unw_get_reg(cursor, UNW_REG_SP, &frame) < 0 || !stack_pieces_add_around(pieces, frame))
            return false;
        *sp = frame;
        int step = unw_step(cursor);
        if (step <= 0)
            return step == 0 && !walker->lacks_table;

        /* On Arm it may lie in the middle of a frame. */
        unw_save_loc_t return_address;
        if (unw_get_save_loc(cursor, (int)pieces->snapshot->arch->return_address, &return_address) == 0 &&
            return_address.type == UNW_SLT_MEMORY && !stack_pieces_add_around(pieces, return_address.u.addr))
            return false;
    }
    return false;
}

/* The outermost frames often have no tables, as in musl. Little of the stack is left by then. */
static bool add_small_rest(struct stack_pieces *pieces, const struct mapping_spans *mappings, uint64_t sp)
{
    const struct address_span *stack = mapping_spans_find(mappings, sp);
    return stack && stack->end - sp <= SMALL_REST &&
           stack_pieces_add(pieces, (struct address_span){sp, stack->end});
}

bool walk_in_place(struct stack_pieces *pieces, const struct mapping_spans *mappings)
{
    if (pieces->snapshot->arch != arch_native())
        return false;
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .access_mem = access_memory,
        .access_reg = access_register,
        /* These two ignore their last argument. */
        .put_unwind_info = _UPT_put_unwind_info,
        .get_dyn_info_list_addr = _UPT_get_dyn_info_list_addr,
    };
    struct walker walker = {pieces->tid, _UPT_create(pieces->tid), mappings};
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_cursor_t cursor;
    uint64_t sp = 0;
    bool is_whole = space && walker.ptrace_info && unw_set_caching_policy(space, UNW_CACHE_GLOBAL) == 0 &&
                    unw_init_remote(&cursor, space, &walker) == 0 &&
                    add_frames(pieces, &walker, &cursor, &sp);
    if (space)
        unw_destroy_addr_space(space);
    if (walker.ptrace_info)
        _UPT_destroy(walker.ptrace_info);
    return is_whole || add_small_rest(pieces, mappings, sp);
}
