/* Reads PMUs, their formats and their named events from sysfs. */
#include "pmu.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>

enum { TEXT_SIZE = 256 };

static bool read_entry(const char *pmu_folder, const char *kind, const char *name, char text[TEXT_SIZE])
{
    AUTO_FREE char *path = text_format("%s/%s/%s", pmu_folder, kind, name);
    bool found = file_read_small(AT_FDCWD, path, text, TEXT_SIZE) > 0;
    text[strcspn(text, "\n")] = '\0';
    return found;
}

/* On x86 with one kind of core, the core PMU is called "cpu". Elsewhere each has a `cpus` file. */
struct core_pmus pmu_cores(const char *folder)
{
    struct core_pmus cores = {0};
    DIR *devices = opendir(folder);
    for (const struct dirent *entry; devices && cores.count < CORE_KINDS && (entry = readdir(devices));) {
        char text[TEXT_SIZE];
        bool is_core = strcmp(entry->d_name, "cpu") == 0 || read_entry(folder, entry->d_name, "cpus", text);
        if (is_core && read_entry(folder, entry->d_name, "type", text))
            cores.types[cores.count++] = strtoul(text, NULL, 10);
    }
    if (devices)
        closedir(devices);
    return cores;
}

bool pmu_lacks_event(const char *folder, uint32_t type, uint64_t config)
{
    enum { COMMON_EVENTS = 0x40 };
    if (config >= COMMON_EVENTS)
        return false;
    AUTO_FREE char *pattern = text_format("%s/armv[89]_*/events/*", folder);
    glob_t listed = {0};
    glob(pattern, GLOB_NOSORT, NULL, &listed);
    bool is_arm = false, found = false;
    for (size_t i = 0; i < listed.gl_pathc && !found; i++) {
        char text[TEXT_SIZE], *path = listed.gl_pathv[i], *name = strrchr(path, '/');
        *name++ = '\0';
        if (type != PERF_TYPE_RAW &&
            (!read_entry(path, "..", "type", text) || strtoul(text, NULL, 10) != type))
            continue;
        is_arm = true;
        found = read_entry(path, ".", name, text) && text_starts_with(text, "event=") &&
                strtoull(text + strlen("event="), NULL, 0) == config;
    }
    globfree(&listed);
    return is_arm && !found;
}

/* A format such as "config:0-7,32-35" names the bits that a value is spread over, the lowest first. */
static bool place_value(char *format, uint64_t value, struct perf_event_attr *attributes)
{
    const char *field = strsep(&format, ":");
    __u64 *target = strcmp(field, "config") == 0    ? &attributes->config
                    : strcmp(field, "config1") == 0 ? &attributes->config1
                    : strcmp(field, "config2") == 0 ? &attributes->config2
                                                    : NULL;
    for (char *range; target && (range = strsep(&format, ","));) {
        unsigned long first = strtoul(range, &range, 10);
        unsigned long last = *range == '-' ? strtoul(range + 1, NULL, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *target = (*target & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return target && value == 0;
}

/* A term is a field with a value, a flag, or one of the PMU's own events, which stands for more terms. */
static struct error *apply_terms(const char *pmu_folder, char *terms, bool may_name_event,
                                 struct perf_event_attr *attributes)
{
    for (char *value_text; (value_text = strsep(&terms, ","));) {
        const char *term = strsep(&value_text, "=");
        char text[TEXT_SIZE], *end = "";
        if (may_name_event && !value_text && read_entry(pmu_folder, "events", term, text)) {
            struct error *error = apply_terms(pmu_folder, text, false, attributes);
            if (error)
                return error;
            continue;
        }
        if (strcmp(term, "config") == 0)
            strcpy(text, "config:0-63");
        else if (!read_entry(pmu_folder, "format", term, text))
            return error_new(EINVAL, "unknown term \"%s\" (see %s)", term, pmu_folder);
        errno = 0;
        uint64_t value = value_text ? strtoull(value_text, &end, 0) : 1;
        if (errno || *end || end == value_text || !place_value(text, value, attributes))
            return error_new(EINVAL, "%s needs a number that fits its bits", term);
    }
    return NULL;
}

struct error *pmu_event_find(const char *folder, const char *name, struct perf_event_attr *attributes)
{
    AUTO_FREE char *copy = xstrdup(name);
    char *modifiers = copy, *pmu = strsep(&modifiers, "/"), *terms = strsep(&modifiers, "/");
    if (!modifiers || modifiers[strspn(modifiers, "uk")])
        return error_new(EINVAL, "event \"%s\": write it as PMU/TERM=VALUE,.../", name);
    char type[TEXT_SIZE];
    if (!read_entry(folder, pmu, "type", type))
        return error_new(ENOENT, "this machine has no PMU called %s. See %s.", pmu, folder);

    attributes->type = strtoul(type, NULL, 10);
    attributes->exclude_user = *modifiers && !strchr(modifiers, 'u');
    attributes->exclude_kernel = *modifiers && !strchr(modifiers, 'k');
    AUTO_FREE char *pmu_folder = text_format("%s/%s", folder, pmu);
    return error_wrap(apply_terms(pmu_folder, terms, true, attributes), "event \"%s\"", name);
}
