/* The parts of HotSpot's structures that hstack reads, as libjvm's own tables (VMStructs) describe them. */
#pragma once

#include "hstack/model/address_space.h"

/* A name, and what the tables have called it in any version. "?" marks those that some versions lack. */
#define VM_FIELDS(X) \
    X(major_version, "Abstract_VM_Version::_vm_major_version") \
    X(security_version, "?Abstract_VM_Version::_vm_security_version") \
    X(flags, "Flag::flags JVMFlag::flags") \
    X(flag_count, "Flag::numFlags JVMFlag::numFlags") \
    X(flag_name, "Flag::_name JVMFlag::_name") \
    X(flag_address, "Flag::_addr JVMFlag::_addr") \
    X(list_length, "GenericGrowableArray::_len GrowableArrayBase::_len") \
    X(list_data, "GrowableArray<int>::_data") \
    X(interpreter, "AbstractInterpreter::_code") \
    X(queue_buffer, "StubQueue::_stub_buffer") \
    X(queue_end, "StubQueue::_queue_end") \
    X(codelet_size, "InterpreterCodelet::_size") \
    X(codelet_description, "InterpreterCodelet::_description") \
    X(call_stub_return, "StubRoutines::_call_stub_return_address") \
    X(code_heap, "?CodeCache::_heap") \
    X(code_heaps, "?CodeCache::_heaps") \
    X(heap_memory, "CodeHeap::_memory") \
    X(heap_segment_map, "CodeHeap::_segmap") \
    X(heap_segment_shift, "CodeHeap::_log2_segment_size") \
    X(space_low, "VirtualSpace::_low_boundary") \
    X(space_high, "VirtualSpace::_high_boundary") \
    X(block_used, "HeapBlock::Header::_used") \
    X(blob_name, "CodeBlob::_name") \
    X(blob_size, "CodeBlob::_size") \
    X(blob_code, "CodeBlob::_code_begin CodeBlob::_code_offset") \
    X(blob_data, "CodeBlob::_data_offset") \
    X(blob_frame_size, "CodeBlob::_frame_size") \
    X(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    X(blob_mutable_data, "?CodeBlob::_mutable_data") \
    X(blob_relocation_size, "?CodeBlob::_relocation_size") \
    X(nmethod_method, "nmethod::_method CompiledMethod::_method") \
    X(nmethod_id, "nmethod::_compile_id") \
    X(nmethod_entry, "nmethod::_verified_entry_point nmethod::_verified_entry_offset") \
    X(nmethod_osr_entry, "nmethod::_osr_entry_point") \
    X(nmethod_deopt, \
      "nmethod::_deoptimize_offset CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_offset") \
    X(nmethod_deopt_mh, "nmethod::_deoptimize_mh_offset CompiledMethod::_deopt_mh_handler_begin " \
                        "nmethod::_deopt_mh_handler_offset") \
    X(nmethod_original_pc, "nmethod::_orig_pc_offset") \
    X(nmethod_immutable_data, "?nmethod::_immutable_data") \
    X(nmethod_metadata, "?nmethod::_metadata_offset") \
    X(nmethod_scopes, "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin") \
    X(nmethod_pcs, "nmethod::_scopes_pcs_offset") \
    X(nmethod_dependencies, "?nmethod::_dependencies_offset") \
    X(pc_offset, "PcDesc::_pc_offset") \
    X(pc_scope, "PcDesc::_scope_decode_offset") \
    X(method_const, "Method::_constMethod") \
    X(const_pool, "ConstMethod::_constants") \
    X(const_words, "ConstMethod::_constMethod_size") \
    X(const_flags, "ConstMethod::_flags ConstMethod::_flags._flags") \
    X(const_code_size, "ConstMethod::_code_size") \
    X(const_name, "ConstMethod::_name_index") \
    X(pool_class, "ConstantPool::_pool_holder") \
    X(pool_length, "ConstantPool::_length") \
    X(pool_source, "?ConstantPool::_source_file_name_index") \
    X(class_source, "?InstanceKlass::_source_file_name_index") \
    X(class_pool, "InstanceKlass::_constants") \
    X(class_fields, "InstanceKlass::_fields InstanceKlass::_fieldinfo_stream") \
    X(class_name, "Klass::_name") \
    X(class_super, "Klass::_super") \
    X(class_loader_data, "InstanceKlass::_class_loader_data Klass::_class_loader_data") \
    X(loader, "ClassLoaderData::_class_loader") \
    X(mirror_class_offset, "java_lang_Class::_klass_offset") \
    X(array_length, "Array<int>::_length") \
    X(array_bytes, "Array<u1>::_data") \
    X(symbol_length, "Symbol::_length") \
    X(symbol_body, "Symbol::_body") \
    X(java_heap, "Universe::_collectedHeap") \
    X(heap_collections, "CollectedHeap::_total_collections") \
    X(heap_is_collecting, "CollectedHeap::_is_gc_active CollectedHeap::_is_stw_gc_active") \
    X(oop_base, "Universe::_narrow_oop._base CompressedOops::_narrow_oop._base CompressedOops::_base") \
    X(oop_shift, "Universe::_narrow_oop._shift CompressedOops::_narrow_oop._shift CompressedOops::_shift") \
    X(class_base, "Universe::_narrow_klass._base CompressedKlassPointers::_narrow_klass._base " \
                  "CompressedKlassPointers::_base") \
    X(class_shift, "Universe::_narrow_klass._shift CompressedKlassPointers::_narrow_klass._shift " \
                   "CompressedKlassPointers::_shift") \
    X(z_globals, "?ZGlobalsForVMStructs::_instance_p") \
    X(z_bad_mask, "?ZGlobalsForVMStructs::_ZAddressBadMask ZGlobalsForVMStructs::_ZPointerLoadBadMask") \
    X(z_shift, "?ZGlobalsForVMStructs::_ZPointerLoadShift") \
    X(x_globals, "?XGlobalsForVMStructs::_instance_p") \
    X(x_bad_mask, "?XGlobalsForVMStructs::_XAddressBadMask") \
    X(first_thread, "?Threads::_thread_list") \
    X(next_thread, "?JavaThread::_next") \
    X(thread_list, "?ThreadsSMRSupport::_java_thread_list") \
    X(thread_list_length, "?ThreadsList::_length") \
    X(thread_list_data, "?ThreadsList::_threads") \
    X(thread_os, "JavaThread::_osthread Thread::_osthread") \
    X(os_tid, "OSThread::_thread_id") \
    X(thread_object, "JavaThread::_threadObj") \
    X(thread_stack_base, "JavaThread::_stack_base") \
    X(thread_stack_size, "JavaThread::_stack_size") \
    X(thread_anchor, "JavaThread::_anchor") \
    X(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
    X(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
    X(anchor_pc, "JavaFrameAnchor::_last_Java_pc") \
    X(thread_entering, "Thread::_current_pending_monitor JavaThread::_current_pending_monitor") \
    X(thread_waiting, "Thread::_current_waiting_monitor JavaThread::_current_waiting_monitor") \
    X(thread_owner_id, "?JavaThread::_monitor_owner_id") \
    X(thread_lock_stack, "?JavaThread::_lock_stack") \
    X(lock_stack_top, "?LockStack::_top") \
    X(lock_stack_base, "?LockStack::_base[0]") \
    X(monitor_object, "ObjectMonitor::_object") \
    X(monitor_owner, "ObjectMonitor::_owner") \
    X(monitor_stack_locker, "?ObjectMonitor::_stack_locker")

/* The types whose sizes are needed. */
#define VM_TYPES(X) \
    X(flag, "Flag JVMFlag") \
    X(block, "HeapBlock") \
    X(nmethod, "nmethod") \
    X(pc, "PcDesc") \
    X(const_method, "ConstMethod") \
    X(pool, "ConstantPool")

/* The flags that are needed. One that a version lacks is false. */
#define VM_FLAGS(X) \
    X(compresses_oops, "UseCompressedOops") \
    X(compresses_classes, "UseCompressedClassPointers") \
    X(has_compact_headers, "UseCompactObjectHeaders") \
    X(uses_zgc, "UseZGC") \
    X(has_generations, "ZGenerational") \
    X(describes_every_pc, "DebugNonSafepoints")

struct vm_field {
    uint64_t offset; /* of a static field: its address */
    uint8_t size;    /* 0 if this version lacks it */
    bool is_signed;
};

#define DECLARE_FIELD(name, ...) struct vm_field name;
#define DECLARE_SIZE(name, ...) uint32_t name;
#define DECLARE_FLAG(name, ...) bool name;

struct vm_layout {
    unsigned version; /* 8 for Java 1.8 */
    VM_FIELDS(DECLARE_FIELD)
    struct {
        VM_TYPES(DECLARE_SIZE)
    } size_of;
    VM_FLAGS(DECLARE_FLAG)
    struct {
        uint64_t base, shift;
    } references, classes; /* how pointers to them are compressed */
};

enum { OLDEST_JAVA = 8, NEWEST_JAVA = 25, LARGEST_VM_TYPE = 512 };

/* Gives the address of a variable that libjvm exports, or 0. */
struct vm_symbols {
    uint64_t (*find)(struct vm_symbols *symbols, const char *name);
};

enum vm_status {
    VM_STARTING, /* it has no interpreter yet */
    VM_READY,
    VM_UNKNOWN, /* its version, which is 0 if even that is unknown, or its tables */
};

enum vm_status vm_layout_read(struct address_space *space, struct vm_symbols *symbols,
                              struct vm_layout *layout);

/* Each of these gives 0 for what cannot be read, so a chain of reads needs one check at its end. */
uint64_t vm_number(struct address_space *space, uint64_t address, size_t size);
uint64_t vm_read(struct address_space *space, uint64_t object, struct vm_field field);
uint64_t vm_field_in(const void *copy, size_t size, struct vm_field field);

/* A C string, cut to fit; "" if it cannot be read. Returns `text`. */
char *vm_text(struct address_space *space, uint64_t address, char *text, size_t size);
