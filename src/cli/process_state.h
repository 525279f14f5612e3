/* The signal handling and limits that hstack sets for itself, and that a command must not inherit. */
#pragma once

#include <stdbool.h>

/* A closed pipe or a file size limit becomes an error of writing. */
void process_state_init(void);

/* From now on Ctrl-C, and the like, ends the run instead of hstack. A second one, later, ends hstack. */
void process_state_catch_interrupts(bool has_command);

/* In a command's child: puts back all that hstack started with. */
void process_state_restore(void);

/* The signal that asked for the end, or 0. */
int interrupt_signal(void);

/* It came from the terminal, so a command has had it too. */
bool interrupt_is_shared(void);
