/* The instruction sets that this build knows. */
#pragma once

#include "hstack/arch/arch.h"

/* Each machine's folder defines this: its own instruction set first, and NULL last. */
extern const struct arch *const arch_list[];
