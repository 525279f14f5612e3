/* Finds the processes and threads that a selection matches. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/model/selection.h"

struct id_list {
    VECTOR(pid_t) ids; /* ascending */
};

/* One selected process. */
struct process_entry {
    pid_t pid;
    bool named;          /* the user asked for it by id, so failing to read it is an error */
    struct id_list only; /* if there are any, only these threads */
};

struct process_list {
    const struct selection *selection;
    VECTOR(struct process_entry) found; /* the new processes of the last call */
    VECTOR(struct error *) failures;    /* for ids that match no task; the caller takes these */
    struct process_list_state *state;
};

/* Finds all that is selected now. hstack itself and kernel threads are left out, unless named. */
struct error *process_list_open(struct process_list *list, const struct selection *selection);

/* Finds the processes that have started since the last call. Cheap when there are none. */
void process_list_update(struct process_list *list);

void process_list_close(struct process_list *list);

/* Replaces the list with the process's threads; empty if it has gone. */
void process_list_threads(pid_t pid, struct id_list *threads);

/* Adds a thread's children, the youngest last. Some kernels can only give those of its whole process. */
void process_list_children(pid_t pid, pid_t tid, struct id_list *children);

bool id_list_has(const struct id_list *list, pid_t id);

/* Adds the numbers in a text, which may be NULL. id_list_sort puts them in order, each once. */
void id_list_parse(const char *text, struct id_list *list);
void id_list_sort(struct id_list *list);

/* Replaces the list with the positive numbers among a folder's names. */
void id_list_read_folder(const char *path, struct id_list *list);
