/* A JVM's threads. A thread is the address of its JavaThread, and 0 stands for none. */
#pragma once

#include "heap.h"
#include "machine.h"

struct java_thread_row {
    uint64_t key; /* its tid */
    uint64_t thread;
    struct vm_span stack; /* empty until it is needed */
};

struct named_thread_row {
    uint64_t key; /* the thread */
    bool was_asked;
};

/* All zeros but the two `jvm`s is a valid initial value. */
struct java_threads {
    const struct jvm *jvm;
    struct java_heap heap;
    TABLE(struct java_thread_row) rows;
    uint64_t listed_head, listed_at, next_listing;
    TABLE(struct named_thread_row) named;
    uint64_t waited;     /* for collections to end */
    size_t latest_owner; /* the row that owned the monitor last asked about */
};

void java_threads_free(struct java_threads *threads);

/* Brings `rows` up to date, as far as that is cheap. */
void java_threads_list(struct java_threads *threads);

uint64_t java_thread_by_tid(struct java_threads *threads, pid_t tid);
uint64_t java_thread_by_stack(struct java_threads *threads, uint64_t address);

/* 0 unless it is one of the JVM's threads. */
pid_t java_thread_tid(struct java_threads *threads, uint64_t thread);

/* Between a thread and its java.lang.Thread. */
uint64_t java_thread_object(struct java_threads *threads, uint64_t thread);
uint64_t java_thread_of_object(struct java_threads *threads, uint64_t object);

/* Interned, or NULL. */
const char *java_thread_name(struct java_threads *threads, uint64_t thread);

/* The frame from which the thread has called native code or the VM. Its sp is 0 while the thread runs Java.
 */
struct java_frame java_thread_anchor(const struct jvm *jvm, uint64_t thread);
