/* Finds running processes by name. */
#pragma once

#include "hstack/base/nearest.h"
#include "hstack/model/selection.h"

/* Selects every process whose name, or whose program's file name, is `names->wanted`; but not hstack itself,
 * zombies or kernel threads. False if there is none. The other names are offered to `names`. */
bool processes_select_by_name(struct selection *selection, struct nearest *names);
