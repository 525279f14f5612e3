/* The screen of --top. It draws and reads keys; it never samples. */
#pragma once

#include "hstack/view/view.h"

struct top_screen;

/* Takes over the terminal on standard input and output. */
struct error *top_screen_open(const struct view_options *options, struct top_screen **out);

/* Leaves the terminal as it was found. */
void top_screen_close(struct top_screen *screen);

/* Shows this interval of the run. It must stay valid until the next one. */
void top_screen_show(struct top_screen *screen, const struct profile *interval);

/* Acts on the keys that were typed, without waiting. False once the user has quit. */
bool top_screen_read_keys(struct top_screen *screen);

bool top_screen_is_paused(const struct top_screen *screen);
