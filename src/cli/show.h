/* Shows a target in the chosen format. */
#pragma once

#include "options.h"

/* Returns the exit status. */
int show(struct options *options);
