/* The functions of the C library through which a thread made its system call. */
#pragma once

#include "hstack/symbolize/code_map.h"

/* The function of the frame at `index`, without the prefixes of glibc's internal aliases; "" if it has no
 * symbol. NULL beyond the library's frames. */
const char *library_function(const struct trace *trace, uint32_t index);
