/* Threads that work beside the main one. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The thread blocks every signal, so that signals interrupt the main thread. False if it cannot be created.
 */
bool background_thread_start(pthread_t *thread, void *(*work)(void *context), void *context);
