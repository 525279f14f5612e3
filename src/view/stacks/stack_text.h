/* The lines of one stack in the `stacks` text. */
#pragma once

#include "hstack/model/profile.h"

#include <stdio.h>

/* `Thread 2 (LWP 4082 "worker"):` */
void stack_text_heading(FILE *out, const struct thread *thread);

/* The frames, and the note that says why they end early. */
void stack_text_frames(FILE *out, const struct call_list *calls, bool with_values);

/* A note with the labels that other views give to the frames without names. */
void stack_text_labels(FILE *out, const struct call_list *calls);

/* `    (LABELtext)`, with the text escaped. */
void stack_text_note(FILE *out, const char *label, const char *text);

/* The note on a sample that counts for several snapshots. */
void stack_text_repeats(FILE *out, uint64_t snapshots);

/* The notes on what a thread waits for. */
void stack_text_wait(FILE *out, const struct tally *tally);

/* The notes on the signal that a thread got, and on a deadlock that it is part of. */
void stack_text_findings(FILE *out, const struct profile *profile, const struct thread *thread);

/* The thread's detailed stack if it has one, else the calls of the trace. */
const struct call_list *tally_calls(const struct tally *tally);
