/* Writes what is new or has changed in a profile since the last call, except for samples. */
#pragma once

#include "encoder.h"

struct changes;

struct changes *changes_new(const struct profile *profile, struct encoder *encoder);
void changes_free(struct changes *changes);

/* All but the names of sites. */
void changes_write(struct changes *changes);

/* Names as many of the sites written so far as a live run has time for. */
void changes_write_affordable_names(struct changes *changes);

/* Everything, including what is only known once the run is over. */
void changes_write_last(struct changes *changes);
