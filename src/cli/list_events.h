/* --list-events: lists the events that this user can count on this machine. */
#pragma once

#include "options.h"

struct error *list_events(FILE *out, const struct options *options);
