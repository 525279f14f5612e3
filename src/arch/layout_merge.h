/* Joins the frame layouts of two paths that reach the same instruction. */
#pragma once

#include "hstack/arch/arch.h"

/* Marks sp and the frame pointer as unknown in `ours` where the two disagree. True if `ours` changed. */
static inline bool frame_layout_merge(struct frame_layout *ours, const struct frame_layout *theirs)
{
    bool loses_sp = ours->sp_known && (!theirs->sp_known || ours->sp_distance != theirs->sp_distance);
    bool loses_fp = ours->fp_known && (!theirs->fp_known || ours->fp_distance != theirs->fp_distance);
    bool loses_caller_fp = !ours->caller_fp_lost &&
                           (theirs->caller_fp_lost || ours->saved_fp_distance != theirs->saved_fp_distance);
    bool loses_slack =
        ours->sp_slack && (ours->sp_slack != theirs->sp_slack || ours->sp_distance != theirs->sp_distance);
    if (loses_slack)
        ours->sp_slack = 0;
    ours->sp_known &= !loses_sp;
    ours->fp_known &= !loses_fp;
    ours->caller_fp_lost |= loses_caller_fp;
    return loses_sp || loses_slack || loses_fp || loses_caller_fp;
}
