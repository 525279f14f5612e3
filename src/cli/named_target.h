/* A target that is given as a word: a file, or the name of running processes. */
#pragma once

#include "options.h"

/* Sets the options' file, or adds to their selection. The error's code is ESRCH if the word is neither. */
struct error *named_target_add(struct options *options, const char *word);
