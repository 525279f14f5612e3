/* The name under which views count a call, so that all of them agree. */
#pragma once

#include "hstack/model/trace.h"

/* Interned and unescaped: "next_token", or with `lines` "next_token (lex.c:88)". Code without a name reads
 * "libfoo.so+0x1a40", by the start of its function where that is known; outside a file, "[anonymous]". */
const char *call_label(const struct call *call, bool lines);

/* Interned and unescaped: "lex.c:88"; NULL if the line is unknown. */
const char *call_line_label(const struct call *call);
