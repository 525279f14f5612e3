/* Reads the segments and the notes of a core file. */
#include "hstack/elf/core_file.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Where x86-64's user_regs_struct has fs_base. */
enum { FS_BASE_OFFSET = 21 * 8 };

enum { SMALLEST_PAGE = 4096 };

struct core_reader {
    struct core_file *core;
    Elf *elf;
    unsigned machine, word;
};

/* struct elf_prstatus. Up to its registers it is the same on every architecture. */
static void read_status(struct core_reader *reader, struct cursor note)
{
    const struct arch *arch = reader->core->arch;
    struct core_thread thread = {0};
    cursor_bytes(&note, 12);
    thread.signal = (int)cursor_number(&note, 2);
    cursor_bytes(&note, 2 + 2 * reader->word);
    thread.tid = thread.inner_tid = (pid_t)cursor_number(&note, 4);
    cursor_bytes(&note, 12 + 8 * reader->word);
    struct cursor registers = note;
    if (!cursor_bytes(&note, arch ? arch->regset_size : 0))
        return;

    /* Every thread repeats the first one's signal. gcore's SIGSTOP comes from its own PTRACE_ATTACH. */
    if (reader->core->threads.count || thread.signal == SIGSTOP || thread.signal >= NSIG)
        thread.signal = 0;
    if (arch) {
        AUTO_FREE void *aligned = xmemdup(registers.at, arch->regset_size, arch->regset_size);
        arch->read_regset(aligned, &thread.snapshot);
    }
    if (reader->machine == EM_X86_64 && cursor_bytes(&registers, FS_BASE_OFFSET))
        thread.thread_pointer = cursor_number(&registers, 8);
    VECTOR_PUSH(&reader->core->threads, thread);
}

static void read_vectors(struct core_file *core, struct cursor note)
{
    if (!core->threads.count || !core->arch || !core->arch->read_vectors || !note.left)
        return;
    AUTO_FREE void *aligned = xmemdup(note.at, note.left, note.left);
    core->arch->read_vectors(aligned, note.left, &core->threads.items[core->threads.count - 1].snapshot);
}

/* struct elf_prpsinfo. The width of its user ids differs, and shows in its size. */
static void read_process(struct core_reader *reader, struct cursor note)
{
    size_t id_size = note.left == 124 ? 2 : 4;
    cursor_bytes(&note, 2 * reader->word);
    reader->core->uid = (uid_t)cursor_number(&note, id_size);
    cursor_bytes(&note, id_size);
    reader->core->pid = (pid_t)cursor_number(&note, 4);
    cursor_bytes(&note, 12);
    reader->core->name = cursor_text_field(&note, 16);
}

static void read_auxiliary_vector(struct core_reader *reader, struct cursor note)
{
    while (note.left) {
        uint64_t type = cursor_number(&note, reader->word), value = cursor_number(&note, reader->word);
        if (type == AT_ENTRY)
            reader->core->entry = value;
        else if (type == AT_SYSINFO_EHDR)
            reader->core->vdso = value;
        else if (type == AT_PHDR)
            reader->core->program_headers = value;
        else if (type == AT_EXECFN)
            reader->core->program_path = value;
        else if (type == AT_PAGESZ && value >= SMALLEST_PAGE && powerof2(value))
            reader->core->page_size = value;
    }
}

/* A count and a page size; a start, an end and a page number for each mapping; then their paths. */
static void read_files(struct core_reader *reader, struct cursor note)
{
    uint64_t count = cursor_number(&note, reader->word), page_size = cursor_number(&note, reader->word);
    struct cursor paths = note;
    if (count > note.left || !cursor_bytes(&paths, count * 3 * reader->word))
        return;
    while (count-- && paths.left) {
        struct mapping mapping = {0};
        mapping.start = cursor_number(&note, reader->word);
        mapping.end = cursor_number(&note, reader->word);
        mapping.offset = cursor_number(&note, reader->word) * page_size;
        mapping_set_path(&mapping, cursor_text(&paths));
        if (mapping.start < mapping.end)
            VECTOR_PUSH(&reader->core->files, mapping);
    }
}

static void read_notes(struct core_reader *reader, const GElf_Phdr *header, uint64_t present)
{
    Elf_Data *data =
        present ? elf_getdata_rawchunk(reader->elf, header->p_offset, present, ELF_T_NHDR) : NULL;
    GElf_Nhdr note;
    for (size_t at = 0, name, content; data && (at = gelf_getnote(data, at, &note, &name, &content));) {
        const uint8_t *bytes = data->d_buf;
        if (note.n_namesz != sizeof "CORE" || memcmp(bytes + name, "CORE", sizeof "CORE") != 0)
            continue;
        struct cursor cursor = {bytes + content, note.n_descsz};
        if (note.n_type == NT_PRSTATUS)
            read_status(reader, cursor);
        else if (note.n_type == NT_PRFPREG)
            read_vectors(reader->core, cursor);
        else if (note.n_type == NT_PRPSINFO)
            read_process(reader, cursor);
        else if (note.n_type == NT_AUXV)
            read_auxiliary_vector(reader, cursor);
        else if (note.n_type == NT_FILE)
            read_files(reader, cursor);
    }
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct core_segment *)a)->start, ((const struct core_segment *)b)->start);
}

static void read_segments(struct core_reader *reader)
{
    struct core_file *core = reader->core;
    uint64_t notes_end = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(reader->elf, i, &header); i++) {
        uint64_t offset = MIN(header.p_offset, core->size),
                 present = MIN(header.p_filesz, core->size - offset);
        if (header.p_filesz)
            core->full_size = MAX(core->full_size, header.p_offset + header.p_filesz);
        /* Notes are read once, however many headers point at them. */
        if (header.p_type == PT_NOTE && offset >= notes_end) {
            read_notes(reader, &header, present);
            notes_end = offset + present;
        }
        if (header.p_type == PT_LOAD && header.p_vaddr + header.p_memsz > header.p_vaddr)
            VECTOR_PUSH(&core->segments, (struct core_segment){.start = header.p_vaddr,
                                                               .size = header.p_memsz,
                                                               .bytes = core->bytes + offset,
                                                               .dumped = MIN(header.p_filesz, header.p_memsz),
                                                               .present = MIN(present, header.p_memsz),
                                                               .executable = header.p_flags & PF_X,
                                                               .writable = header.p_flags & PF_W});
    }
    VECTOR_SORT(&core->segments, compare_segments);
}

/* glibc's thread descriptor points at itself, and holds the id that the thread writes into its locks. */
static void find_inner_tid(const struct core_file *core, struct core_thread *thread)
{
    enum { SELF_OFFSET = 0x10, TID_OFFSET = 0x2d0 };
    struct memory_range range = core_file_range(core, thread->thread_pointer);
    struct cursor descriptor = {range.bytes, range.size};
    cursor_bytes(&descriptor, SELF_OFFSET);
    bool is_glibc = cursor_number(&descriptor, 8) == thread->thread_pointer;
    cursor_bytes(&descriptor, TID_OFFSET - SELF_OFFSET - 8);
    pid_t tid = (pid_t)cursor_number(&descriptor, 4);
    if (is_glibc && tid > 0)
        thread->inner_tid = tid;
}

static struct error *foreign_arch_error(const struct core_reader *reader)
{
    const struct core_file *core = reader->core;
    const char *machine = dwelf_elf_e_machine_string((int)reader->machine);
    int signal = core->threads.count ? core->threads.items[0].signal : 0;
    AUTO_FREE char *facts = core->threads.count
                                ? text_format(" (\"%s\", pid %d, %zu threads, signal %d)", core->name,
                                              core->pid, core->threads.count, signal)
                                : xstrdup("");
    if (reader->machine == EM_X86_64 && reader->word == 4)
        return error_new(ENOEXEC, "the core%s is of an x32 program, which hstack cannot unwind. Use gdb.",
                         facts);
    return error_new(ENOEXEC, "the core%s is from another architecture, %s. Run hstack on such a machine.",
                     facts, machine ? machine : "an unknown one");
}

static struct error *read_core(struct core_reader *reader)
{
    struct core_file *core = reader->core;
    GElf_Ehdr header;
    if (!gelf_getehdr(reader->elf, &header))
        return error_new(ENOEXEC, "its ELF header is damaged or cut short");
    if (header.e_type != ET_CORE)
        return error_new(
            ENOEXEC, "it is a program or a library, not a core file. To run a program, put -- before it.");
    reader->machine = header.e_machine;
    reader->word = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    if (header.e_ident[EI_DATA] != ELFDATA2LSB)
        return foreign_arch_error(reader);

    core->arch = arch_for_elf(header.e_machine);
    if (core->arch && core->arch->word_size != reader->word)
        core->arch = NULL;
    core->full_size = MAX(core->size, header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
    read_segments(reader);
    if (!core->arch)
        return foreign_arch_error(reader);
    VECTOR_FOR_EACH (thread, &core->threads) {
        find_inner_tid(core, thread);
        core_file_release_pages(core);
    }
    return NULL;
}

struct error *core_file_open(int fd, struct core_file *core)
{
    *core = (struct core_file){
        .fd = fd, .uid = UNKNOWN_USER, .name = text_intern(""), .page_size = SMALLEST_PAGE};
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return error_new(ESPIPE, "a core cannot be read from a pipe. Save it to a file first.");
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_from_errno("cannot map it");
    core->bytes = bytes;
    core->size = (uint64_t)status.st_size;
    core_file_release_pages(core);

    elf_version(EV_CURRENT);
    struct core_reader reader = {.core = core, .elf = elf_memory(bytes, core->size)};
    struct error *error = read_core(&reader);
    elf_end(reader.elf);
    return error;
}

uint64_t core_file_declared_size(const void *start, size_t size)
{
    AUTO_FREE char *copy = xmemdup(start, size, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(copy, size);
    uint64_t end = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        end = MAX(end, header.p_filesz ? header.p_offset + header.p_filesz : 0);
    elf_end(elf);
    return end;
}

void core_file_close(struct core_file *core)
{
    if (core->bytes)
        munmap(core->bytes, core->size);
    VECTOR_FREE(&core->threads);
    VECTOR_FREE(&core->segments);
    VECTOR_FREE(&core->files);
}

void core_file_release_pages(const struct core_file *core)
{
    /* Unlike MADV_DONTNEED, this drops the page tables too, which each later call would have to walk. */
    if (mmap(core->bytes, core->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, core->fd, 0) == MAP_FAILED)
        xmalloc_failed(core->size);
    /* Otherwise readahead loads megabytes around each stack that is touched. */
    madvise(core->bytes, core->size, MADV_RANDOM);
}

static int locate_in_segment(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct core_segment *segment = item;
    return address < segment->start ? -1 : address - segment->start >= segment->size;
}

const struct core_segment *core_file_segment(const struct core_file *core, uint64_t address)
{
    if (!core->segments.count)
        return NULL;
    return bsearch(&address, core->segments.items, core->segments.count, sizeof(struct core_segment),
                   locate_in_segment);
}

struct memory_range core_file_range(const struct core_file *core, uint64_t address)
{
    const struct core_segment *segment = core_file_segment(core, address);
    if (!segment || address - segment->start >= segment->present)
        return (struct memory_range){.start = address};
    uint64_t offset = address - segment->start;
    return (struct memory_range){address, segment->present - offset, segment->bytes + offset};
}

struct memory_range core_file_elf_page(const struct core_file *core, uint64_t address)
{
    struct memory_range page = core_file_range(core, address);
    page.size = page.size >= SMALLEST_PAGE && memcmp(page.bytes, ELFMAG, SELFMAG) == 0 ? SMALLEST_PAGE : 0;
    return page;
}
