/* Threads that work beside the main one. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* False if hstack may run on one CPU only, where a second thread makes nothing faster. */
bool background_thread_has_cpu(void);

/* The thread blocks every signal, so that signals interrupt the main thread. False if it cannot be created.
 */
bool background_thread_start(pthread_t *thread, void *(*work)(void *context), void *context);
