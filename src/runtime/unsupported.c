/* Recognises node, Ruby, PHP and .NET by their files, and says how to get names for their code. */
#include "unsupported.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"

static const struct unsupported_runtime {
    const char *files; /* without any version or extension */
    const char *advice;
    bool writes_perf_map;
} runtimes[] = {
    {"node nodejs libnode",
     "JavaScript functions have no names: start node with --perf-basic-prof "
     "--interpreted-frames-native-stack",
     true},
    {"libcoreclr", ".NET methods have no names: start the program with DOTNET_PerfMapEnabled=1", true},
    {"ruby libruby", "Ruby methods are not shown, only the interpreter's frames: rbspy shows them"},
    {"php php-fpm php-cgi libphp",
     "PHP functions are not shown, only the interpreter's frames: phpspy shows them"},
};

static bool has_perf_map(const struct address_space *space)
{
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", space->inner_pid);
    AUTO_CLOSE int fd = target_root_open(space->root, path);
    return fd >= 0;
}

void unsupported_note(struct profile *profile, const struct address_space *space, const char *file_name)
{
    char stem[16];
    size_t length = strcspn(file_name, ".0123456789");
    length -= length && file_name[length - 1] == '-';
    if (length >= sizeof stem)
        return;
    *(char *)mempcpy(stem, file_name, length) = '\0';
    for (const struct unsupported_runtime *row = runtimes; row < runtimes + ARRAY_SIZE(runtimes); row++)
        if (text_lists(row->files, stem) && !(row->writes_perf_map && has_perf_map(space)))
            profile_note(profile, "%s", row->advice);
}
