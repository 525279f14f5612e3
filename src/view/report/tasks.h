/* The report's sections on what waits on no thread. Each begins with an empty line, unless it has nothing to
 * say. */
#pragma once

#include "report.h"

void report_tasks(const struct report *report);

/* Only with --tasks. */
void report_task_stacks(const struct report *report);
