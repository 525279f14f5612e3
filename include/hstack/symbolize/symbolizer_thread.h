/* Resolves a profile's sites on a second thread while the first goes on filling it. What it leaves out,
 * site_resolve does later as usual. */
#pragma once

#include "hstack/model/profile.h"

struct namer;

/* NULL if there is no thread to be had. */
struct namer *namer_start(struct profile *profile);

/* Hands over the sites that are new since the last call. */
void namer_catch_up(struct namer *namer);

/* Waits for the names, gives them to the profile, and frees the namer. */
void namer_finish(struct namer *namer);
