/* Walks the frames of a JVM's generated code: interpreted and compiled methods, and stubs. */
#pragma once

#include "hstack/model/trace.h"
#include "scopes.h"

/* One step from a frame in the code cache to its caller. */
struct java_step {
    struct generated_frame frame; /* the step moves `at` to the caller, unless it fails */
    uint64_t bcp;                 /* the interpreter's register, where the callees have kept it; or 0 */
    java_site_list sites;         /* the step's result: the frame's methods, innermost first */
};

enum trace_end java_step(struct java_code *code, struct java_step *step);
