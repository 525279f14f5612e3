/* A stack as a single snapshot shows it: with argument values, and the frames of tail calls. */
#pragma once

#include "hstack/model/frame_state.h"
#include "hstack/symbolize/code_map.h"

struct detail_options {
    bool arguments;
    bool strings;
};

/* Starts to decompress the DWARF of the innermost frames on a second CPU, and meanwhile reads that of the
 * other files. */
void trace_details_prepare(const struct trace *const *traces, size_t count);

/* `states` has one entry for each frame of the trace, and is used up. The stack is read from the snapshot,
 * and all other memory from the map's space. The caller owns the result. */
struct call_list *trace_detail(const struct trace *trace, struct frame_states *states,
                               const struct snapshot *snapshot, struct code_map *map,
                               struct detail_options options);

/* For a thread read asleep: whether an argument of the program's own code lies in a register that only a stop
 * would show. */
bool detail_lacks_register(const struct arch *arch, const struct frame *frames, struct frame_states states);
