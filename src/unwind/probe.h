/* Turns a stepper's work at one address into places, by running it on made-up registers and memory whose
 * values can be recognised in its result. */
#pragma once

#include "rule.h"

/* Fills the rule's kind, places and stepper. False if the stepper has no entry for the address. */
bool probe_rule(cfi_stepper *stepper, struct image *image, uint64_t address, struct unwind_rule *rule);
