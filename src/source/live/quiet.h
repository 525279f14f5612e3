/* Tells from a process's CPU clock that none of its idle threads has run, without asking each of them. */
#pragma once

#include "watched.h"

/* Read before the threads' own figures. 0 if the process is too small for the short cut to pay. */
uint64_t quiet_clock(const struct watched_process *process);

/* Whether the clock holds no CPU time beyond what the threads are known to have used. */
bool quiet_explains(const struct watched_process *process, uint64_t clock, uint64_t known_cpu, uint64_t now);

/* After every thread has been asked. */
void quiet_calibrate(struct watched_process *process, uint64_t clock, uint64_t now);
