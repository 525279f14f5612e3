/* The signal handling and limits that hstack sets for itself, and that a command must not inherit. */
#pragma once

#include <stdbool.h>

/* Turns SIGPIPE and SIGXFSZ into write errors, and raises the limit on descriptors. */
void process_state_init(void);

/* From now on SIGINT, SIGTERM and SIGHUP end the run. Without a command, a second one ends hstack. */
void process_state_catch_interrupts(bool has_command);

/* In a command's child: restores the signal handling and limits that hstack started with. */
void process_state_restore(void);

/* The signal that asked for the end, or 0. */
int interrupt_signal(void);

/* Whether the signal came from the terminal, so that a command got it too. */
bool interrupt_is_shared(void);
