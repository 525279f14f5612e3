/* Reduces the CFI at one address to register rules. The stepper runs on registers and memory that hold marker
 * values, which are then recognised in its result. */
#pragma once

#include "rule.h"

/* Fills the rule's kind, register rules and stepper. False if the stepper has no FDE for the address. */
bool probe_rule(cfi_stepper *stepper, struct image *image, uint64_t address, struct unwind_rule *rule);
