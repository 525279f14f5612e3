/* Where the fields of CPython's structures lie, in each version. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes. scripts/cpython-layouts says which member each stands for, and in which versions. */
struct python_layout {
    uint32_t runtime_interpreters, runtime_main_thread, runtime_gil;
    uint32_t interpreter_next, interpreter_threads, interpreter_modules, interpreter_gil;
    uint32_t gil_holder, gil_locked, gil_condition;
    uint32_t thread_next, thread_id, thread_native_id, thread_frame;
    uint32_t cframe_frame, cframe_previous;
    uint32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_is_entry, frame_tlbc;
    uint32_t code_name, code_file, code_lines, code_first_line, code_first_traceable, code_bytecode,
        code_tlbc;
    uint32_t code_constants, code_version;
    uint32_t tlbc_entries, frame_stack_pointer, generator_frame, generator_state, int_digits;
    uint32_t state_created; /* the value of FRAME_CREATED, as a byte */
    uint32_t object_type, object_size;
    uint32_t object_managed_dict; /* before the object */
    uint32_t type_name, type_flags, type_basic_size, type_dict_offset, type_cached_keys;
    uint32_t str_state, str_ascii_data, str_compact_data;
    uint32_t str_kind_shift; /* in bits */
    uint32_t bytes_data;
    uint32_t dict_keys, dict_values, keys_log2_index_bytes, keys_kind, keys_count, keys_indices, values_items;
};

struct python_version {
    unsigned minor;
    bool is_free_threaded;
    struct python_layout offsets;
    /* From 3.13, some offsets can change with a patch release. This is where _Py_DebugOffsets has those. */
    struct python_layout described_at;
};

/* Ends with a `minor` of 0. */
extern const struct python_version python_versions[];
