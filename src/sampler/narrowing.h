/* How a selection narrows processes that are not looked for, but told of. It may be NULL. */
#pragma once

#include "hstack/model/selection.h"

bool selection_takes_process(const struct selection *selection, pid_t pid);

bool selection_takes(const struct selection *selection, bool takes_its_process, pid_t tid);
