/* The address space of a running process. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/model/address_space.h"
#include "hstack/model/profile.h"

/* The error says why this user cannot read the process, and what to do about it. Adds the process's root to
 * the profile. */
struct error *live_space_open(struct profile *profile, pid_t pid, struct address_space **out);
void live_space_close(struct address_space *space);

/* Of the program that it runs now; NULL if that is foreign. */
const struct arch *live_space_arch(struct address_space *space);
