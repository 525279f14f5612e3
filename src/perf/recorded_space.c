/* Builds an address space from mmap records, and finds the files that they name. */
#include "hstack/perf/recorded_space.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/elf/build_id.h"
#include "hstack/os/live_space.h"
#include "hstack/os/target_root.h"
#include "hstack/perf/perf_record.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

struct recorded_space {
    struct address_space space;
    struct recorded_machine *machine;
    struct address_space *live;
};

#define SELF(pointer) CONTAINER_OF(pointer, struct recorded_space, space)

/* hstack's own vdso, as a file. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -1;
    AUTO_CLOSE int fd = file_open_in_memory("vdso");
    if (fd < 0)
        return -1;
    ssize_t size = (ssize_t)(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    return write(fd, header, (size_t)size) == size ? take_fd(&fd) : -1;
}

static int find_vdso(struct recorded_machine *machine, const struct build_id *id)
{
    if (!id->size)
        return recorded_machine_is_live(machine) || recorded_kernel_is_running(&machine->kernel)
                   ? copy_own_vdso()
                   : -1;
    for (int own = 0; own < 2; own++) {
        AUTO_CLOSE int fd = own ? copy_own_vdso() : build_id_cache_open(id, "vdso");
        struct build_id found = build_id_of_file(fd);
        if (build_id_equal(&found, id))
            return take_fd(&fd);
    }
    return -1;
}

static int open_vdso(struct recorded_machine *machine, const struct mapping *mapping)
{
    /* A 32-bit process has another one. */
    if (mapping->start <= UINT32_MAX)
        return -1;
    if (!machine->vdso_tried)
        machine->vdso = find_vdso(machine, &mapping->build_id);
    machine->vdso_tried = true;
    return fcntl(machine->vdso, F_DUPFD_CLOEXEC, 0);
}

void recorded_machine_close(struct recorded_machine *machine)
{
    if (machine->vdso_tried)
        guard_close(&machine->vdso);
    VECTOR_FOR_EACH (file, &machine->opened)
        guard_close(&file->fd);
    TABLE_FREE(&machine->opened);
}

/* Devices are renumbered by a boot, and overlayfs adds high bits to inode numbers: neither is compared. */
static bool is_mapped_inode(const struct mapping *mapping, int fd)
{
    uint32_t recorded = mapping->device >> GENERATION_SHIFT;
    long generation = 0;
    /* perf inject --jit gives each of its files the generation 1. */
    if (recorded > 1 && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 && (uint32_t)generation != recorded)
        return false;
    return mapping->inode && (uint32_t)file_history_of(fd).inode == (uint32_t)mapping->inode;
}

/* perf saves build ids only for files that were on top of a stack, and none into a pipe. */
static enum file_verdict judge(const struct wanted_file *wanted, int fd)
{
    const struct saved_files *files = wanted->context;
    struct file_history history = file_history_of(fd);
    bool is_old = MAX(history.born, history.written) <= files->saved_at;
    return is_old && is_mapped_inode(wanted->mapping, fd) ? FILE_IS_SAME : FILE_IS_UNSURE;
}

static int find_saved(struct saved_files *files, const struct mapping *mapping, const char **why_not)
{
    AUTO_CLOSE int fd = saved_files_open(files, &(struct wanted_file){mapping, false, judge, files}, why_not);
    /* perf reads build ids when it ends, from whatever has the path by then. */
    uint64_t written = file_history_of(fd).written;
    if (mapping->inode && written > files->begun_at && written <= files->saved_at &&
        !is_mapped_inode(mapping, fd)) {
        *why_not = "the file was replaced while perf recorded; perf record --buildid-mmap tells them apart";
        return -1;
    }
    return take_fd(&fd);
}

static int open_saved(struct recorded_machine *machine, const struct mapping *mapping, const char **why_not)
{
    struct recorded_file key = {mapping->device, mapping->inode, mapping->path};
    memcpy(key.build_id, &mapping->build_id, sizeof mapping->build_id);
    size_t known = machine->opened.count;
    struct opened_file *file = TABLE_ROW(&machine->opened, key);
    if (machine->opened.count > known)
        file->fd = find_saved(&machine->files, mapping, &file->why_not);
    *why_not = file->why_not;
    return file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

static int open_live(struct recorded_space *self, const struct mapping *mapping, const char **why_not)
{
    /* The record tells of the past: by now the process may have mapped something else, or have ended. */
    const struct mapping *now = self->live ? maps_find(&self->live->maps, mapping->start) : NULL;
    if (now && now->inode == mapping->inode && now->path == mapping->path) {
        int fd = self->live->operations->open_mapping(self->live, now, why_not);
        if (fd >= 0)
            return fd;
    }
    AUTO_CLOSE int fd = target_root_open(self->space.root, mapping->path);
    if (fd >= 0 && is_mapped_inode(mapping, fd))
        return take_fd(&fd);
    if (!*why_not && !mapping->deleted)
        *why_not = "the file was gone before it could be opened";
    return -1;
}

static int open_mapping(struct address_space *space, const struct mapping *mapping, const char **why_not)
{
    struct recorded_machine *machine = SELF(space)->machine;
    if (strcmp(mapping->path, "[vdso]") == 0)
        return open_vdso(machine, mapping);
    if (recorded_machine_is_live(machine))
        return open_live(SELF(space), mapping, why_not);
    /* A JIT's code, which its perf map may name. */
    if (text_starts_with(mapping->path, "/memfd:"))
        return -1;
    return open_saved(machine, mapping, why_not);
}

static size_t read_memory(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
    struct address_space *live = SELF(space)->live;
    return live ? live->operations->read(live, address, buffer, size) : 0;
}

static int locate_overlap(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static bool is_taken(const struct maps *maps, const struct mapping *mapping)
{
    return maps->list.count &&
           bsearch(mapping, maps->list.items, maps->list.count, sizeof *mapping, locate_overlap);
}

void recorded_space_map(struct address_space *space, const struct mapping *mapping)
{
    /* Data matters only where it replaces code. */
    if (!mapping->executable && !is_taken(&space->maps, mapping))
        return;
    struct mapping known = *mapping;
    const struct perf_facts *facts = SELF(space)->machine->kernel.facts;
    if (facts && !known.build_id.size && !known.deleted)
        known.build_id = perf_facts_build_id(facts, known.path);
    maps_insert(&space->maps, &known);
    space->generation++;
}

void recorded_space_catch_up(struct address_space *space)
{
    struct address_space *live = SELF(space)->live;
    if (!live)
        return;
    live->operations->refresh(live);
    VECTOR_FOR_EACH (mapping, &live->maps.list) {
        /* A file's other segments have its header, and tell whose code a nameless mapping holds. */
        if ((mapping->executable || mapping->inode) && !is_taken(&space->maps, mapping)) {
            maps_insert(&space->maps, mapping);
            space->generation++;
        }
    }
}

struct error *recorded_space_attach(struct address_space *space)
{
    struct recorded_space *self = SELF(space);
    struct address_space *live;
    struct error *error = live_space_open(self->machine->files.profile, space->pid, &live);
    if (error)
        return error;
    self->live = live;
    space->root = live->root;
    space->inner_pid = live->inner_pid;
    return NULL;
}

struct address_space *recorded_space_new(struct recorded_machine *machine, pid_t pid,
                                         const struct address_space *before, bool is_fork)
{
    static const struct address_space_operations saved = {.open_mapping = open_mapping};
    static const struct address_space_operations live = {
        .read = read_memory, .open_mapping = open_mapping, .refresh = recorded_space_catch_up};
    struct recorded_space *self = NEW(struct recorded_space, .machine = machine);
    self->space = (struct address_space){.operations = recorded_machine_is_live(machine) ? &live : &saved,
                                         .root = before ? before->root : machine->files.root,
                                         .pid = pid,
                                         .inner_pid = pid};
    for (size_t i = 0; before && is_fork && i < before->maps.list.count; i++)
        VECTOR_PUSH(&self->space.maps.list, before->maps.list.items[i]);
    return &self->space;
}

void recorded_space_free(struct address_space *space)
{
    if (SELF(space)->live)
        live_space_close(SELF(space)->live);
    maps_free(&space->maps);
    free(SELF(space));
}
