/* Joins a target to a view. */
#pragma once

#include "options.h"

/* Gives the exit status. */
int show(struct options *options);
