/* Finds formats in their table, and chooses one where the user named none. */
#pragma once

#include "hstack/view/format.h"

struct error *format_by_name(const char *name, const struct format **format);

/* NULL if no format has the path's extension. */
const struct format *format_by_extension(const char *path);

/* An error if the extension is that of a well-known format that hstack does not write. */
struct error *format_check_extension(const char *path);

/* False if the file holds binary data, and not of this format. A NULL format is one of the two defaults. */
bool format_may_replace(const struct format *format, const char *path);

/* The names of the formats that have all of these traits, interned: "report, json or html". */
const char *format_names(unsigned traits);

/* The two defaults: every stack in turn, or a summary of them. */
const struct format *format_default(bool summarizes);
