/* Tells a process's title from its command line, which can hold secrets. */
#include "hstack/os/process_title.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/procfs.h"

/* The kernel keeps this much of a process's name. */
enum { LONGEST_NAME = 15 };

static const char *intern_trimmed(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length ? text_intern_length(text, length) : NULL;
}

static bool is_program(const char *text, const char *name)
{
    const char *file = basename(text);
    return strcmp(file, name) == 0 || (strlen(name) == LONGEST_NAME && text_starts_with(file, name) &&
                                       !strchr(file + LONGEST_NAME, ' '));
}

/* `text` is the only string in the file. Some titles repeat the command line, so one ends at its first
 * option.
 */
static const char *title_in(const char *text, const char *name)
{
    const char *end = strstr(text, " -") ?: text + strlen(text);
    const char *whole = intern_trimmed(text, (size_t)(end - text));
    bool is_path = *text == '/' || *text == '.';
    if (!whole || ((is_path || !strchr(whole, ' ')) && is_program(whole, name)))
        return NULL;
    const char *slash = memrchr(whole, '/', strcspn(whole, " "));
    return slash && is_path ? intern_trimmed(slash + 1, strlen(slash + 1)) : whole;
}

void process_title_parse(struct process *process, const char *content, size_t size)
{
    /* A title is padded with NULs or spaces. */
    while (size && (content[size - 1] == '\0' || content[size - 1] == ' '))
        size--;
    bool has_arguments = strlen(content) < size;
    process->title = has_arguments ? NULL : title_in(content, process->name);

    AUTO_FREE char *line = xmemdup(content, size, size + 1);
    for (size_t i = 0; i < size; i++)
        if (!line[i])
            line[i] = ' ';
    process->command_line = intern_trimmed(line, size);
}

void process_title_read(struct process *process)
{
    char content[4096];
    ssize_t size =
        procfs_read((struct task_id){process->pid, process->pid}, "cmdline", content, sizeof content);
    if (size > 0)
        process_title_parse(process, content, (size_t)size);
}
