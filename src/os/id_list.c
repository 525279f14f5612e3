/* Parses, sorts and searches lists of process and thread ids. */
#include "hstack/os/process_list.h"

#include <dirent.h>

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

bool id_list_has(const struct id_list *list, pid_t id)
{
    return list->ids.count && bsearch(&id, list->ids.items, list->ids.count, sizeof id, compare_ids);
}

void id_list_parse(const char *text, struct id_list *list)
{
    for (char *end; text; text = end) {
        pid_t id = (pid_t)strtol(text, &end, 10);
        if (end == text)
            break;
        if (id > 0) /* a process outside our PID namespace reads 0 */
            VECTOR_PUSH(&list->ids, id);
    }
}

void id_list_sort(struct id_list *list)
{
    VECTOR_SORT(&list->ids, compare_ids);
    size_t kept = 0;
    VECTOR_FOR_EACH (id, &list->ids)
        if (kept == 0 || *id != list->ids.items[kept - 1])
            list->ids.items[kept++] = *id;
    list->ids.count = kept;
}

void id_list_read_folder(const char *path, struct id_list *list)
{
    list->ids.count = 0;
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        id_list_parse(entry->d_name, list);
    if (folder)
        closedir(folder);
    id_list_sort(list);
}

void process_list_threads(pid_t pid, struct id_list *threads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    id_list_read_folder(path, threads);
}
