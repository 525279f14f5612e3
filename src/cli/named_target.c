/* Decides whether a word on the command line is a file or the name of processes. */
#include "named_target.h"

#include "file_target.h"
#include "hstack/base/cleanup.h"
#include "hstack/os/process_name.h"

#include <errno.h>

static struct error *refuse_beside_file(const char *first, const char *second)
{
    return error_new(EINVAL,
                     "%s and %s: only one file can be shown, and only ids select within it. For a command, "
                     "put -- before it.",
                     first, second);
}

static struct error *set_file(struct options *options, const char *path)
{
    if (options->process_name)
        return refuse_beside_file(options->process_name, path);
    options->file = path;
    return NULL;
}

struct error *named_target_add(struct options *options, const char *word)
{
    if (options->file)
        return refuse_beside_file(options->file, word);
    if (strcmp(word, "-") == 0 || file_target_is_known(word))
        return set_file(options, word);

    struct nearest names = {.wanted = word};
    if (processes_select_by_name(&options->selection, &names)) {
        options->process_name = word;
        return NULL;
    }
    /* Loading it will say what is wrong with it. */
    if (strchr(word, '/') || access(word, F_OK) == 0)
        return set_file(options, word);
    AUTO_FREE char *similar = nearest_list(&names);
    return similar
               ? error_new(ESRCH, "%s: no such file or process (nearest: %s)", word, similar)
               : error_new(ESRCH, "%s: no such file or process. To start a command, put -- before it.", word);
}
