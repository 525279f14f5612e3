/* Looks for sources in a live JVM's working folder, and around the entries of its class path. */
#include "source_folders.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"
#include "hstack/os/procfs.h"
#include "hstack/os/target_root.h"

#include <limits.h>

/* Gradle's classes are in build/classes/java/main. */
enum { MOST_LEVELS_UP = 4, MOST_ENTRIES = 16, LONGEST_COMMAND = 16 << 10 };

static void add_folder(struct java_sources *sources, const struct address_space *space, const char *top,
                       const char *below)
{
    AUTO_FREE char *joined = text_format("%s%s", top, below);
    AUTO_FREE char *ours = text_format("/proc/%d/root%s/", space->pid, joined);
    const char *folder = text_intern(joined);
    VECTOR_FOR_EACH (known, &sources->folders)
        if (*known == folder)
            return;
    if (access(ours, F_OK) == 0)
        VECTOR_PUSH(&sources->folders, folder);
}

static void add_project(struct java_sources *sources, const struct address_space *space, const char *top)
{
    static const char *const usual[] = {"/src/main/java", "/src/main/kotlin", "/src/main/scala",
                                        "/src/test/java", "/src"};
    for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
        add_folder(sources, space, top, usual[i]);
}

static void add_entry(struct java_sources *sources, const struct address_space *space, const char *working,
                      const char *entry)
{
    AUTO_FREE char *path = *entry == '/' ? xstrdup(entry) : text_format("%s/%s", working, entry);
    if (text_ends_with(path, "/.") || text_ends_with(path, "/") || text_ends_with(path, ".java"))
        *strrchr(path, '/') = '\0';
    add_folder(sources, space, path, "");
    char *slash;
    for (int up = 0; up < MOST_LEVELS_UP && (slash = strrchr(path, '/')) && slash > path; up++) {
        *slash = '\0';
        add_project(sources, space, path);
    }
}

static void find_folders(struct java_sources *sources, const struct address_space *space)
{
    char working[PATH_MAX] = "", command[LONGEST_COMMAND];
    AUTO_FREE char *link = text_format("/proc/%d/cwd", space->pid);
    ssize_t size = procfs_read((struct task_id){space->pid, space->pid}, "cmdline", command, sizeof command);
    if (readlink(link, working, sizeof working - 1) <= 0)
        return;
    working[strcmp(working, "/") == 0 ? 0 : sizeof working - 1] = '\0';
    struct cursor arguments = {(const uint8_t *)command, (size_t)MAX(size, 0)};
    int entries = 0;
    for (const char *previous = "", *argument; arguments.left; previous = argument) {
        argument = cursor_text(&arguments);
        if (!text_lists("-cp -classpath --class-path -jar", previous) && !text_ends_with(argument, ".java"))
            continue;
        AUTO_FREE char *list = xstrdup(argument);
        for (char *rest = list, *entry; entries++ < MOST_ENTRIES && (entry = strsep(&rest, ":"));)
            add_entry(sources, space, working, entry);
    }
    add_project(sources, space, working);
    add_folder(sources, space, working, "");
}

const char *java_source_path(struct java_sources *sources, const struct address_space *space,
                             const char *path)
{
    if (!sources->has_folders && space->operations->refresh)
        find_folders(sources, space);
    sources->has_folders = true;
    struct source_path_row *row = TABLE_ROW(&sources->paths, path);
    for (size_t i = 0; !row->found && i < sources->folders.count; i++) {
        AUTO_FREE char *whole = text_format("%s/%s", sources->folders.items[i], path);
        AUTO_CLOSE int fd = target_root_open_as_owner(space->root, whole);
        row->found = fd < 0 ? NULL : text_intern(whole);
    }
    return row->found = row->found ?: path;
}

void java_sources_free(struct java_sources *sources)
{
    VECTOR_FREE(&sources->folders);
    TABLE_FREE(&sources->paths);
}
