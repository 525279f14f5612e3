/* The text of /proc/PID/maps. */
#pragma once

#include "hstack/model/maps.h"

/* Adds each well-formed line's mapping. The text is changed in place. */
void maps_parse(char *text, struct maps *maps);
