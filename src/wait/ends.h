/* The search for the other end of each kind of wait. */
#pragma once

#include "hstack/os/syscall_table.h"
#include "hstack/wait/other_end.h"
#include "watched.h"

/* `access` is the sleeper's: O_RDONLY or O_WRONLY. */
struct other_end pipe_end_find(struct end_search *search, const struct sleeper *sleeper,
                               const struct file_facts *pipe, int access);

struct other_end descriptor_end_find(struct end_search *search, const struct sleeper *sleeper, int fd,
                                     int access);

/* Of poll or select, or with ON_DESCRIPTOR, of epoll_wait. */
struct other_end watched_end_find(struct end_search *search, const struct sleeper *sleeper,
                                  enum syscall_object object);

struct other_end splice_end_find(struct end_search *search, const struct sleeper *sleeper);
struct other_end opened_end_find(const struct sleeper *sleeper, enum syscall_object object);
struct other_end lock_holders_find(struct end_search *search, const struct sleeper *sleeper);
struct other_end children_find(const struct sleeper *sleeper);
struct other_end lock_owner_find(const struct sleeper *sleeper);

/* These two are for after a search of the open files. */
bool sees_every_process(const struct end_search *search);

/* A doubt, if a process that may not be read, or is outside the PID namespace, may share their open file. */
const char *doubt_of_unseen_user(const struct end_search *search, const struct file_users *users);

/* Ends a search that found nobody in `role`: "the pipe is full, and no reader was found". */
const char *situation_without_peer(const struct end_search *search, const char *situation, const char *role);
