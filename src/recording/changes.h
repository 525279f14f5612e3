/* Writes what is new or has changed in a profile since the last time, samples apart. */
#pragma once

#include "encoder.h"

struct changes;

struct changes *changes_new(const struct profile *profile, struct encoder *encoder);
void changes_free(struct changes *changes);

void changes_write(struct changes *changes);

/* The same, with what is only settled once the run is over. */
void changes_write_last(struct changes *changes);
