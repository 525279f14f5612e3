/* Chooses between a process's name and its title or command line. */
#include "hstack/analysis/process_label.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

enum { KEPT_AT_EACH_END = 30, LONGEST_BRIEF_LABEL = 28 };

/* Of a live process, the command line is the whole title. */
static const char *description_of(const struct process *process)
{
    return process->command_line ? process->command_line : process->title;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Leaves out the program's folder, and the middle of a long text. */
static const char *shorten(const char *text)
{
    const char *slash = memrchr(text, '/', strcspn(text, " "));
    if (slash && slash[1] && (*text == '/' || *text == '.'))
        text = slash + 1;
    size_t length = strlen(text), head = KEPT_AT_EACH_END;
    if (length <= 2 * head + 1)
        return text_intern(text);
    const char *tail = text + length - KEPT_AT_EACH_END;
    while (head && continues_character(text[head]))
        head--;
    while (continues_character(*tail))
        tail++;
    AUTO_FREE char *shortened = text_format("%.*s…%s", (int)head, text, tail);
    return text_intern(shortened);
}

const char *process_label(const struct profile *profile, const struct process *process)
{
    const char *description = description_of(process);
    if (!description)
        return process->name;
    VECTOR_FOR_EACH (other, &profile->processes)
        if ((*other)->name == process->name && description_of(*other) != description)
            return shorten(description);
    return process->name;
}

const char *process_brief_label(const struct profile *profile, const struct process *process)
{
    const char *label = process_label(profile, process);
    size_t name_length = strlen(process->name);
    if (text_starts_with(label, process->name) && text_starts_with(label + name_length, ": "))
        label += name_length + strlen(": ");
    if (strlen(label) <= LONGEST_BRIEF_LABEL)
        return text_intern(label);
    const char *tail = label + strlen(label) - (LONGEST_BRIEF_LABEL - 1);
    while (continues_character(*tail))
        tail++;
    AUTO_FREE char *brief = text_format("…%s", tail);
    return text_intern(brief);
}

const char *thread_label(const struct profile *profile, const struct thread *thread)
{
    return thread->name == thread->process->name ? process_label(profile, thread->process) : thread->name;
}
