/* The notes and hints that go to standard error after a result. */
#pragma once

#include "options.h"

/* The profile's notes, for formats that have no place for them. */
void remark_notes(const struct profile *profile, const struct options *options);
