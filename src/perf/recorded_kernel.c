/* Compares a perf.data's kernel with the running one, and finds its kallsyms. */
#include "hstack/perf/recorded_kernel.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/cursor.h"
#include "hstack/base/file.h"
#include "hstack/os/saved_files.h"

#include <fcntl.h>
#include <sys/utsname.h>

#define RUNNING_SYMBOLS "/proc/kallsyms"

void recorded_kernel_add(struct recorded_kernel *kernel, const struct mapping *mapping)
{
    if (text_starts_with(mapping->path, PERF_KERNEL_NAME))
        kernel->text = *mapping;
}

static struct build_id recorded_id(const struct recorded_kernel *kernel)
{
    return kernel->text.build_id.size ? kernel->text.build_id
                                      : perf_facts_build_id(kernel->facts, text_intern(PERF_KERNEL_NAME));
}

static bool is_running_id(const struct build_id *id)
{
    char notes[4096];
    ssize_t size = file_read_small(AT_FDCWD, "/sys/kernel/notes", notes, sizeof notes);
    return size > 0 && id->size >= 8 && memmem(notes, (size_t)size, id->bytes, id->size);
}

/* 0 if the kallsyms file lacks the name, or hides its addresses. Rewinds `fd`. */
static uint64_t address_of(int fd, const char *name)
{
    AUTO_FCLOSE FILE *list = fd < 0 ? NULL : fdopen(dup(fd), "r");
    AUTO_FREE char *ending = text_format(" %s\n", name);
    uint64_t address = 0;
    for (char line[1024]; list && !address && fgets(line, sizeof line, list);)
        if (text_ends_with(line, ending))
            address = strtoull(line, NULL, 16);
    if (list)
        rewind(list);
    return address;
}

static const char *reference_symbol(const struct recorded_kernel *kernel)
{
    return kernel->text.path + strlen(PERF_KERNEL_NAME);
}

/* Without a build id, the exact size of the kernel's text identifies the build. Depending on perf's version,
 * the mapping ends at _etext or at _edata. */
static bool has_running_size(const struct recorded_kernel *kernel)
{
    AUTO_CLOSE int fd = open(RUNNING_SYMBOLS, O_RDONLY | O_CLOEXEC);
    uint64_t reference = address_of(fd, reference_symbol(kernel)),
             end = reference + (kernel->text.end - kernel->text.offset);
    return reference && (address_of(fd, "_etext") == end || address_of(fd, "_edata") == end);
}

bool recorded_kernel_is_running(const struct recorded_kernel *kernel)
{
    struct build_id id = recorded_id(kernel);
    if (id.size)
        return is_running_id(&id);

    const struct perf_facts *facts = kernel->facts;
    struct utsname here;
    uname(&here);
    bool is_named = facts->release && facts->host;
    if (is_named && (strcmp(facts->release, here.release) != 0 || strcmp(facts->host, here.nodename) != 0))
        return false;
    return kernel->text.offset ? has_running_size(kernel) : is_named;
}

static struct kernel_symbols relocate_symbols(const struct recorded_kernel *kernel, int list)
{
    AUTO_CLOSE int fd = list;
    uint64_t reference = address_of(fd, reference_symbol(kernel));
    if (!reference)
        return (struct kernel_symbols){.fd = -1};
    return (struct kernel_symbols){.fd = take_fd(&fd), .shift = (int64_t)(kernel->text.offset - reference)};
}

struct kernel_symbols recorded_kernel_symbols(const struct recorded_kernel *kernel)
{
    struct kernel_symbols symbols = {.fd = -1};
    if (!kernel->text.offset)
        return symbols;
    if (recorded_kernel_is_running(kernel))
        symbols = relocate_symbols(kernel, open(RUNNING_SYMBOLS, O_RDONLY | O_CLOEXEC));
    if (symbols.fd < 0) {
        struct build_id id = recorded_id(kernel);
        return relocate_symbols(kernel, build_id_cache_open(&id, "kallsyms"));
    }
    uint64_t booted_at = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    symbols.covers_modules = symbols.shift == 0 && kernel->saved_at > booted_at;
    return symbols;
}
