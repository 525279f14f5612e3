#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes no signal: those must interrupt the main one. False if it cannot be had. */
bool helper_start(pthread_t *thread, void *(*work)(void *context), void *context);
