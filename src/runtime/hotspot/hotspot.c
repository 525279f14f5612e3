/* HotSpot as a runtime: Java's frames, thread names and locks. */
#include "hstack/base/clock.h"
#include "locks.h"
#include "stack.h"

struct hotspot {
    struct runtime runtime;
    struct vm_symbols symbols;
    enum vm_status status;
    unsigned readings;
    uint64_t next_reading;
    struct jvm jvm;
    struct java_code code;
    struct java_threads threads;
    struct java_step step;
    unsigned marked_generation;
    bool has_noted_inlining;
};

static uint64_t find_symbol(struct vm_symbols *symbols, const char *name)
{
    const struct code_region *code = &CONTAINER_OF(symbols, struct hotspot, symbols)->runtime.code;
    struct symbol symbol;
    return image_is_intact(code->module->image) && runtime_find_symbol(code, name, false, &symbol)
               ? symbol.address
               : 0;
}

static const struct java_machine *find_machine(const struct arch *arch)
{
    static const struct java_machine *const machines[] = {&java_x86_64, &java_aarch64};
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
        if (arch && arch->elf_machine == machines[i]->elf_machine)
            return machines[i];
    return NULL;
}

static struct runtime *hotspot_open(struct code_map *map, const struct code_region *code)
{
    struct symbol symbol;
    if (!runtime_find_symbol(code, "gHotSpotVMStructs", false, &symbol))
        return NULL;
    const struct java_machine *machine = find_machine(code->module->image->arch);
    if (!machine) {
        profile_note(code_map_profile(map),
                     "Java methods are not shown on this instruction set, only native frames");
        return NULL;
    }
    struct hotspot *vm = NEW(struct hotspot, .symbols = {find_symbol}, .jvm = {code_map_space(map)});
    vm->marked_generation = vm->jvm.space->generation - 1;
    vm->code = (struct java_code){&vm->runtime, &vm->jvm, machine};
    vm->threads = (struct java_threads){&vm->jvm, {&vm->jvm}};
    return &vm->runtime;
}

static void hotspot_close(struct runtime *runtime)
{
    struct hotspot *vm = CONTAINER_OF(runtime, struct hotspot, runtime);
    code_cache_close(&vm->code.cache);
    java_methods_free(&vm->code.methods);
    disassembler_close(&vm->code.disassembler);
    java_threads_free(&vm->threads);
    VECTOR_FREE(&vm->step.sites);
    free(vm);
}

static void note_unknown(const struct hotspot *vm)
{
    struct profile *profile = code_map_profile(vm->runtime.map);
    unsigned version = vm->jvm.layout.version;
    if (version && (version < OLDEST_JAVA || version > NEWEST_JAVA))
        profile_note(profile,
                     "Java %u is not known, so only native frames are shown: hstack reads Java %d to %d",
                     version, OLDEST_JAVA, NEWEST_JAVA);
    else
        profile_note(profile,
                     "the JVM's description of itself cannot be read, so only native frames are shown");
}

/* The JDK's own libraries lie in the folder above libjvm's. */
static void mark_system_libraries(struct hotspot *vm)
{
    const struct address_space *space = vm->jvm.space;
    struct module *libjvm = vm->runtime.code.module;
    const char *end = memrchr(libjvm->path, '/', (size_t)MAX(lbasename(libjvm->path) - libjvm->path - 1, 0));
    vm->marked_generation = space->generation;
    libjvm->is_system = true;
    for (size_t i = 0; end && i < space->maps.list.count; i++) {
        struct mapping mapping = space->maps.list.items[i];
        if (mapping.executable && lbasename(mapping.path) - mapping.path == end + 1 - libjvm->path &&
            strncmp(mapping.path, libjvm->path, (size_t)(end - libjvm->path)) == 0)
            image_store_module(code_map_store(vm->runtime.map), vm->jvm.space, &mapping)->is_system = true;
    }
}

/* Just after libjvm is mapped, its tables are empty. Reading them is dear, so that is not tried for ever. */
static void read_layout(struct hotspot *vm)
{
    enum { MOST_READINGS = 100 };
    bool is_cheap = vm->jvm.layout.interpreter.size;
    if (!is_cheap && clock_now() < vm->next_reading)
        return;
    vm->status = vm_layout_read(vm->jvm.space, &vm->symbols, &vm->jvm.layout);
    vm->next_reading = clock_now() + 10 * MILLISECOND;
    if (vm->status == VM_STARTING && !is_cheap && ++vm->readings == MOST_READINGS)
        vm->status = VM_UNKNOWN;
    if (vm->status == VM_UNKNOWN)
        note_unknown(vm);
    if (vm->status == VM_READY) {
        code_cache_open(&vm->code.cache, &vm->jvm);
        vm->code.call_stub_return = JVM_READ(&vm->jvm, 0, call_stub_return);
    }
}

/* NULL while the JVM is starting, and if it is not one that we know. */
static struct hotspot *ready_vm(struct runtime *runtime)
{
    struct hotspot *vm = CONTAINER_OF(runtime, struct hotspot, runtime);
    if (vm->status == VM_STARTING)
        read_layout(vm);
    if (vm->status == VM_READY && vm->marked_generation != vm->jvm.space->generation)
        mark_system_libraries(vm);
    return vm->status == VM_READY ? vm : NULL;
}

static const char *hotspot_thread_name(struct runtime *runtime, pid_t tid)
{
    struct hotspot *vm = ready_vm(runtime);
    uint64_t thread = vm ? java_thread_by_tid(&vm->threads, tid) : 0;
    return thread ? java_thread_name(&vm->threads, thread) : NULL;
}

static bool hotspot_explain_wait(struct runtime *runtime, pid_t tid, const struct snapshot *snapshot,
                                 struct wait *wait, pid_t *owner)
{
    struct hotspot *vm = ready_vm(runtime);
    uint64_t thread = vm && wait->kind != WAIT_DESCRIPTOR ? java_thread_by_tid(&vm->threads, tid) : 0;
    if (snapshot)
        return thread && java_explain_wait(&vm->threads, thread, wait, owner);

    /* The lock keeps the address that it first had, though a collection may have moved it. */
    struct wait now = {.kind = WAIT_STOPPED};
    return thread && java_explain_wait(&vm->threads, thread, &now, owner);
}

static bool hotspot_has_generated(struct runtime *runtime, uint64_t pc)
{
    struct hotspot *vm = ready_vm(runtime);
    return vm && code_cache_holds(&vm->code.cache, pc);
}

static void set_registers(struct registers *registers, const struct arch *arch, struct java_frame frame)
{
    registers->known = 0;
    registers_set(registers, arch->pc, frame.pc);
    registers_set(registers, arch->sp, frame.sp);
    if (frame.fp)
        registers_set(registers, arch->fp, frame.fp);
}

/* A thread that is in a system call is still where its snapshot shows it. */
static struct java_frame find_anchor(struct hotspot *vm, const struct snapshot *snapshot, uint64_t sp)
{
    uint64_t thread = snapshot->call.active ? java_thread_by_stack(&vm->threads, sp) : 0;
    struct java_frame anchor = thread ? java_thread_anchor(&vm->jvm, thread) : (struct java_frame){0};
    return anchor.sp >= sp && code_cache_holds(&vm->code.cache, anchor.pc) ? anchor : (struct java_frame){0};
}

static bool hotspot_find_generated(struct runtime *runtime, const struct snapshot *snapshot,
                                   struct registers *registers)
{
    struct hotspot *vm = ready_vm(runtime);
    const struct arch *arch = snapshot->arch;
    struct java_frame anchor =
        vm ? find_anchor(vm, snapshot, registers->values[arch->sp]) : (struct java_frame){0};
    if (anchor.sp <= registers->values[arch->sp])
        return false;
    set_registers(registers, arch, anchor);
    profile_note(code_map_profile(runtime->map),
                 "[missing-callers] marks native code below Java that could not be unwound");
    return true;
}

static enum trace_end hotspot_step(struct runtime *runtime, struct runtime_step *request)
{
    struct hotspot *vm = CONTAINER_OF(runtime, struct hotspot, runtime);
    const struct snapshot *snapshot = request->snapshot;
    const struct arch *arch = snapshot->arch;
    struct registers *registers = request->registers;
    struct java_step *step = &vm->step;
    uint64_t needed = REGISTER_BIT(arch->fp) | REGISTER_BIT(vm->code.machine->method_register);
    step->frame = (struct generated_frame){
        &vm->jvm,
        snapshot,
        {registers->values[arch->pc] & arch->code_address_mask, registers->values[arch->sp]},
        request->is_interrupted && (registers->known & needed) == needed ? registers : NULL,
    };
    step->bcp = 0;
    registers_get(registers, arch->fp, &step->frame.at.fp);
    registers_get(registers, vm->code.machine->bcp_register, &step->bcp);
    vm->code.time = snapshot->time ?: clock_now();

    enum trace_end end = java_step(&vm->code, step);
    if (end == TRACE_NEEDS_REGISTER) {
        /* Native code has not saved the interpreter's frame pointer, but the VM has. */
        enum { MOST_ARGUMENT_BYTES = 256 };
        struct java_frame anchor = find_anchor(vm, snapshot, step->frame.at.sp);
        step->frame.at.fp = anchor.sp - step->frame.at.sp < MOST_ARGUMENT_BYTES ? anchor.fp : 0;
        end = java_step(&vm->code, step);
    }
    request->sites = step->sites.items;
    request->site_count = step->sites.count;
    request->missing_address = step->frame.missing_address;
    set_registers(registers, arch, step->frame.at);

    struct profile *profile = code_map_profile(runtime->map);
    if (vm->code.has_lacked_record && !vm->has_noted_inlining && !profile->run.single) {
        profile_note(profile, "time in an inlined Java method may go to its caller, unless java runs with "
                              "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
        vm->has_noted_inlining = true;
    }
    return end;
}

extern const struct runtime_type hotspot_runtime;
const struct runtime_type hotspot_runtime = {
    .name = "Java",
    .file_prefix = "libjvm.so",
    .open = hotspot_open,
    .close = hotspot_close,
    .thread_name = hotspot_thread_name,
    .explain_wait = hotspot_explain_wait,
    .has_generated = hotspot_has_generated,
    .step = hotspot_step,
    .find_generated = hotspot_find_generated,
};
