/* Lists the suspended asyncio tasks of Python 3.14 and later, each with the coroutines that it awaits. No
 * thread is stopped for this, so a task counts as read only if two readings agree. */
#include "cpython.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "object.h"

#include <inttypes.h>

enum { MOST_TASKS = 1 << 20, MOST_AWAITS = 1024, MOST_READINGS = 8, WORD = sizeof(uint64_t) };

/* The section .AsyncioDebug. */
struct asyncio_offsets {
    uint64_t task_size, task_name, task_awaited_by, task_is_task, task_awaited_by_is_set, task_coroutine,
        task_node;
    uint64_t interpreter_size, interpreter_tasks;
    uint64_t thread_size, thread_running_loop, thread_running_task, thread_tasks;
};

struct await_chain {
    uint64_t name;
    enum { TASK_SUSPENDED, TASK_NOT_STARTED, TASK_NOT_SUSPENDED, TASK_UNREADABLE } state;
    uint32_t count;
    struct awaiting_frame {
        uint64_t code;
        struct chain_frame frame;
    } frames[MOST_AWAITS]; /* outermost first */
};

enum awaitable_kind { AWAITABLE_UNKNOWN, AWAITABLE_OTHER, AWAITABLE_WITH_FRAME, AWAITABLE_WRAPPER };

struct task_lister {
    struct cpython *python;
    struct process *process;
    struct asyncio_offsets at;
    TABLE(struct {
        uint64_t key;
        enum awaitable_kind kind;
    })
    types;
    TABLE(struct {
        uint64_t key;
        struct code_header header;
    })
    codes;
    struct object_reader reader;
    struct await_chain chain, again;
};

static bool read_offsets(const struct image *image, struct asyncio_offsets *offsets)
{
    GElf_Shdr section;
    size_t size;
    const uint8_t *bytes =
        image && image_is_intact(image) && elf_find_section(image->elf, ".AsyncioDebug", &section)
            ? image_bytes(image, section.sh_addr, &size)
            : NULL;
    return bytes && MIN(size, section.sh_size) >= sizeof *offsets && memcpy(offsets, bytes, sizeof *offsets);
}

/* The module _asyncio is built in, or an extension. */
static bool find_offsets(const struct runtime *runtime, struct asyncio_offsets *offsets)
{
    VECTOR_FOR_EACH (mapping, &code_map_space(runtime->map)->maps.list)
        if (mapping->executable && text_starts_with(basename(mapping->path), "_asyncio.")) {
            const struct code_region *code = code_map_region(runtime->map, mapping->start);
            return code && read_offsets(code->module->image, offsets);
        }
    return read_offsets(runtime->code.module->image, offsets);
}

static void forget_pages(struct task_lister *lister)
{
    object_reader_start(&lister->reader, &lister->python->build, lister->python->threads.space);
}

static enum awaitable_kind kind_of(struct task_lister *lister, uint64_t object)
{
    static const char *const with_frame[] = {"coroutine", "generator", "async_generator"};
    static const char *const wrappers[] = {"coroutine_wrapper", "async_generator_asend",
                                           "async_generator_athrow"};
    uint64_t type = object_word(&lister->reader, object, lister->python->build.offsets.object_type);
    enum awaitable_kind *kind = &TABLE_ROW(&lister->types, type)->kind;
    for (size_t i = 0; !*kind && i < ARRAY_SIZE(wrappers); i++)
        *kind = object_type_is_named(&lister->reader, type, with_frame[i]) ? AWAITABLE_WITH_FRAME
                : object_type_is_named(&lister->reader, type, wrappers[i]) ? AWAITABLE_WRAPPER
                                                                           : AWAITABLE_UNKNOWN;
    return *kind = *kind ?: AWAITABLE_OTHER;
}

/* What a frame awaits is on top of its stack, and from 3.15 just below that. */
static uint64_t awaited_by(struct task_lister *lister, uint64_t frame)
{
    const struct python_build *build = &lister->python->build;
    uint64_t top = object_word(&lister->reader, frame, build->offsets.frame_stack_pointer);
    return stack_reference_object(
        object_word(&lister->reader, top - (build->minor >= 15 ? 2 * WORD : WORD), 0));
}

static void read_awaits(struct task_lister *lister, uint64_t task, struct await_chain *chain)
{
    /* Each PyFrameState, less FRAME_CREATED. */
    enum { CREATED, YIELDED, AWAITING };
    const struct python_build *build = &lister->python->build;
    const struct python_layout *at = &build->offsets;
    struct object_reader *reader = &lister->reader;
    forget_pages(lister);
    chain->name = object_word(reader, task, lister->at.task_name);
    chain->state = TASK_SUSPENDED;
    chain->count = 0;
    for (uint64_t object = object_word(reader, task, lister->at.task_coroutine);
         chain->count < MOST_AWAITS;) {
        /* A wrapper has its generator right after its header. */
        if (kind_of(lister, object) == AWAITABLE_WRAPPER)
            object = object_word(reader, object, at->object_size);
        if (kind_of(lister, object) != AWAITABLE_WITH_FRAME)
            break;
        uint8_t state = (uint8_t)(page_cache_number(&reader->memory, object + at->generator_state, 1) -
                                  at->state_created);
        if (state > AWAITING) {
            chain->state = TASK_NOT_SUSPENDED;
            break;
        }
        struct awaiting_frame *added = &chain->frames[chain->count++];
        added->code = chain_frame_read(build, &reader->memory, object + at->generator_frame, &added->frame);
        added->frame.is_generator = true;
        if (state == CREATED)
            chain->state = TASK_NOT_STARTED;
        if (state != AWAITING)
            break;
        object = awaited_by(lister, object + at->generator_frame);
    }
    if (reader->memory.has_failed || chain->count == MOST_AWAITS)
        chain->state = TASK_UNREADABLE;
}

static bool are_equal(const struct await_chain *a, const struct await_chain *b)
{
    bool equal = a->name == b->name && a->state == b->state && a->count == b->count;
    for (uint32_t i = 0; equal && i < a->count; i++)
        equal = a->frames[i].code == b->frames[i].code &&
                a->frames[i].frame.instruction == b->frames[i].frame.instruction;
    return equal;
}

/* A task that was given no name has a number, until its name is first asked for. */
static const char *name_of(struct task_lister *lister, uint64_t name)
{
    const struct python_layout *at = &lister->python->build.offsets;
    struct object_reader *reader = &lister->reader;
    enum { ONE_DIGIT = 8, FLAG_BITS = 4 };
    AUTO_FREE char *text = object_text(reader, name);
    if (!text && object_type_is_named(reader, object_word(reader, name, at->object_type), "int") &&
        (object_word(reader, name, at->object_size) & ~(uint64_t)FLAG_BITS) == ONE_DIGIT)
        text = text_format("Task-%" PRIu64, page_cache_number(&reader->memory, name + at->int_digits, 4));
    return text_intern(text);
}

static bool name_frames(struct task_lister *lister, struct frame *frames)
{
    struct cpython *python = lister->python;
    const struct await_chain *chain = &lister->chain;
    for (uint32_t i = 0; i < chain->count; i++) {
        const struct awaiting_frame *awaiting = &chain->frames[chain->count - 1 - i];
        struct code_header *header = &TABLE_ROW(&lister->codes, awaiting->code)->header;
        bool is_new = !header->address;
        header->address = awaiting->code;
        if ((is_new && !code_headers_read(&python->build, lister->reader.memory.source, header, 1, 0)) ||
            !code_objects_name(&python->codes, &python->runtime, &python->build, header, &awaiting->frame,
                               &frames[i]) ||
            !frames[i].site)
            return false;
    }
    return true;
}

static void add_task(struct task_lister *lister, uint64_t task)
{
    struct await_chain *chain = &lister->chain;
    struct frame frames[MOST_AWAITS];
    const char *name = NULL;
    bool is_read = false;
    for (int reading = 0; reading < MOST_READINGS && !is_read; reading++) {
        read_awaits(lister, task, chain);
        if (chain->state == TASK_NOT_SUSPENDED)
            return;
        name = name_of(lister, chain->name);
        is_read = chain->state != TASK_UNREADABLE && name_frames(lister, frames);
        read_awaits(lister, task, &lister->again);
        is_read &= are_equal(chain, &lister->again);
    }
    struct profile *profile = code_map_profile(lister->python->runtime.map);
    enum trace_end end = !is_read ? TRACE_CHAIN_BROKEN : chain->count ? TRACE_COMPLETE : TRACE_NO_UNWIND_INFO;
    struct task_key key = {lister->process, text_intern("asyncio task"),
                           is_read && chain->state == TASK_NOT_STARTED ? text_intern(TASK_RUNNABLE) : NULL,
                           profile_trace(profile, frames, is_read ? chain->count : 0, end)};
    task_groups_add(&profile->task_groups, key, (struct parked_task){.name = is_read ? name : NULL});
}

typedef VECTOR(uint64_t) address_list;

/* Each node has its next and then its previous one. False if they disagree, as while the list changes. */
static bool read_list(struct task_lister *lister, uint64_t head, address_list *tasks)
{
    forget_pages(lister);
    tasks->count = 0;
    for (uint64_t node = head, next; tasks->count < MOST_TASKS; node = next) {
        next = object_word(&lister->reader, node, 0);
        if (object_word(&lister->reader, next, WORD) != node)
            return false;
        if (next == head)
            return true;
        VECTOR_PUSH(tasks, next - lister->at.task_node);
    }
    return false;
}

static void add_list(struct task_lister *lister, uint64_t head)
{
    address_list tasks = {0};
    bool is_whole = false;
    for (int reading = 0; reading < MOST_READINGS && !is_whole; reading++)
        is_whole = read_list(lister, head, &tasks);
    if (!is_whole)
        profile_note(code_map_profile(lister->python->runtime.map),
                     "some asyncio tasks of process %d are missing: their list kept changing, or is damaged",
                     lister->process->pid);
    VECTOR_FOR_EACH (task, &tasks)
        add_task(lister, *task);
    VECTOR_FREE(&tasks);
}

void cpython_list_tasks(struct runtime *runtime, struct task_search *search)
{
    struct cpython *python = CONTAINER_OF(runtime, struct cpython, runtime);
    if (code_map_profile(runtime->map)->tasks_wanted != TASKS_ALL)
        return;
    if (python->build.minor < 14) {
        profile_note(code_map_profile(runtime->map),
                     "asyncio tasks can be listed from Python 3.14, and this is 3.%u", python->build.minor);
        return;
    }
    AUTO_FREE struct task_lister *lister = xcalloc(1, sizeof *lister);
    lister->python = python;
    lister->process = search->process;
    if (!find_offsets(runtime, &lister->at))
        return;
    /* The tasks of a thread that has ended are left to its interpreter. */
    python_threads_update(&python->threads, 0);
    VECTOR_FOR_EACH (thread, &python->threads.table)
        for (size_t i = 0; i < MOST_THREAD_STATES && thread->states[i]; i++)
            add_list(lister, thread->states[i] + lister->at.thread_tasks);
    if (python->threads.main_interpreter)
        add_list(lister, python->threads.main_interpreter + lister->at.interpreter_tasks);
    TABLE_FREE(&lister->types);
    TABLE_FREE(&lister->codes);
}
