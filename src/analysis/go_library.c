/* Tells Go's standard library from the program by the top-level folders of GOROOT/src. */
#include "go_library.h"

#include "hstack/base/text.h"

#include <string.h>

/* A module's name needs no dot, so the lack of one would not do. */
static bool starts_with_standard_folder(const char *text, const char *ends)
{
    static const char folders[] = "archive bufio bytes cmp compress container context crypto database debug "
                                  "embed encoding errors expvar "
                                  "flag fmt go hash html image index internal io iter log maps math mime net "
                                  "os path plugin reflect regexp simd "
                                  "runtime slices sort strconv strings structs sync syscall testing text "
                                  "time unicode unique uuid vendor weak";
    char folder[16];
    size_t length = strcspn(text, ends);
    if (!text[length] || length >= sizeof folder)
        return false;
    *(char *)mempcpy(folder, text, length) = '\0';
    return text_lists(folders, folder);
}

/* With -trimpath, the path starts at that folder. */
static bool is_in_standard_folder(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/src/")); at++)
        if (starts_with_standard_folder(at + strlen("/src/"), "/"))
            return true;
    return starts_with_standard_folder(path, "/");
}

bool is_go_library(const char *function, const char *path)
{
    bool is_assembly = text_ends_with(path, ".s");
    /* Some routines in assembly, such as aeshashbody, have no package in their names. */
    if (is_assembly && !strchr(function, '.'))
        return strstr(path, "runtime/") || strstr(path, "internal/bytealg/");
    return starts_with_standard_folder(function, "/.") && is_in_standard_folder(path);
}
