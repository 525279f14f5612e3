/* The runtimes whose frames hstack does not read. */
#pragma once

#include "hstack/model/address_space.h"
#include "hstack/model/profile.h"

/* If the mapped file with this name is such a runtime, notes how to get the names of its functions. */
void unsupported_note(struct profile *profile, const struct address_space *space, const char *file_name);
