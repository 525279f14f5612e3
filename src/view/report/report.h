/* The sections of the report, and the wording that they share. */
#pragma once

#include "../grid.h"
#include "../request.h"
#include "hstack/analysis/annotation.h"
#include "hstack/analysis/gaps.h"
#include "hstack/analysis/hot_lines.h"
#include "hstack/analysis/waits.h"
#include "hstack/base/text.h"

struct report {
    struct text_output output;
    const struct profile *profile;
    const struct view_options *options;
    struct source_cache *sources;
};

/* Each begins with an empty line, unless it has nothing to say. */
void report_deadlocks(const struct report *report);
bool report_stopped(const struct report *report); /* whether every thread was stopped throughout */
void report_hot_lines(const struct report *report);
void report_stalls(const struct report *report);
void report_waits(const struct report *report);
void report_breakdown(const struct report *report);
void report_tree(const struct report *report, bool bottom_up);
void report_annotation(const struct report *report, const struct annotation *annotation);
void report_generated_code(const struct report *report, const struct gaps *gaps);
void report_footer(const struct report *report, const struct gaps *gaps);

/* Writes what set off a capture; nothing for another run. */
void report_trigger(const struct report *report);

/* Notes on where the owner of a lock was. */
struct wait_row;
void report_owner_places(struct grid *grid, const struct wait_row *row);

/* The first few waits for locks or the kernel, or far deeper than the rest. It has no empty line. */
void report_unusual_waits(const struct report *report);

/* A cell that says who waits in the row, and notes with the titles that the cell leaves out. */
void report_waiters_cell(struct grid *grid, const struct profile *profile, const struct wait_row *row);
void report_waiter_titles(struct grid *grid, const struct profile *profile, const struct wait_row *row,
                          bool is_unusual);

/* "from a, b", in a new string, or NULL: the callers beyond the lead that tell the row from others, and a few
 * more for an unusual one. */
char *describe_wait_callers(const struct wait_row *row, bool is_unusual);

/* "2 threads wait for each other", in a new string. */
char *describe_deadlock(const struct deadlock *deadlock);

/* "server (pid 4081): 200 snapshots in 2.0 s, 98% CPU, 41 threads", in a new string. */
char *report_headline(const struct profile *profile);

/* "RSS 412 MB (+3.0 MB)", in a new string; empty if it is unknown. */
char *describe_memory(const struct profile *profile);

/* "on db-3, 2026-12-31 23:14:17 UTC, RSS 412 MB (+3.0 MB)", in a new string, without what is unknown. */
char *report_circumstances(const struct profile *profile);

/* A new line that names --children, if most of the work is done by children that were left out; or NULL. */
char *report_busy_children(const struct profile *profile);

/* Writes those three. */
void report_headlines(const struct report *report);

/* A row's share, margin, process, function and line. The caller adds the last cell, such as the source. */
#define HOT_LINE_COLUMNS "rrlllt"
void report_hot_line_cells(const struct report *report, struct grid *grid, const struct hot_line *line,
                           struct amount total);

/* The whole that the shares refer to, in a new string: "193 snapshots on CPU". */
char *describe_basis(const struct profile *profile, struct amount total, enum state_filter states);

/* Writes a title, followed by describe_basis in brackets. */
void report_heading(const struct report *report, const char *title, struct amount total,
                    enum state_filter states);

/* Whether processes differ in name, so that rows should give it. */
bool has_several_programs(const struct profile *profile);

/* Two cells: the function, and its line or else its module. The call may be a placeholder. */
void report_place_cells(struct grid *grid, const struct call *call);

/* The same without the name of the program's own file, which says nothing. */
void report_own_place_cells(struct grid *grid, const struct call *call, const char *program);

void report_source_cell(const struct report *report, struct grid *grid, const struct call *call);

/* What to say after the name of a file; "" if all is well. */
const char *source_remark(const struct report *report, const struct source_file *file);

/* A cell such as "12.5%", empty for nothing. */
void report_share_cell(struct grid *grid, struct amount part, struct amount whole);

/* Four cells: before, now, the change, and a mark if chance does not explain it. Returns whether it is
 * marked. */
bool report_change_cells(struct grid *grid, struct amount before, struct amount all_before, struct amount now,
                         struct amount all_now);
void report_change_legend(const struct report *report, bool any_marked);

/* A long name without its template arguments, "std::sort<…>". It is valid as long as the name is. */
const char *brief_name(const char *name);

/* "next_token (lex.c:88)", or "strlen (libc.so.6)", in a new string. */
char *describe_line(const struct call *call);
char *describe_function(const struct call *call);

/* "71%", or "0.4%" for a share that would read 0. */
struct percent_text {
    char text[16];
};
struct percent_text percent_format(double share);

/* Whether there are enough samples to give a part of them as a percentage. */
static inline bool supports_share(struct amount whole)
{
    return whole.count >= 10;
}

static inline enum text_style share_style(double share)
{
    return share >= 20 ? STYLE_RED : share >= 5 ? STYLE_YELLOW : STYLE_PLAIN;
}
