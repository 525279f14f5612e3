/* All that is known of one JVM's code. */
#pragma once

#include "hstack/runtime/runtime.h"
#include "machine.h"
#include "methods.h"

struct java_code {
    struct runtime *runtime;
    const struct jvm *jvm;
    const struct java_machine *machine;
    struct code_cache cache;
    struct java_methods methods;
    uint64_t call_stub_return; /* where a Java method returns to the VM */
    uint64_t time;             /* of the snapshot that is being walked */

    struct disassembler disassembler;
    bool has_tried_disassembler;
    uint32_t searches;
    bool has_lacked_record; /* a thread ran compiled code between two records */
};
