/* Lists a JVM's threads, and reads their names. */
#include "threads.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

enum { MOST_THREADS = 1 << 17, LONGEST_NAME = 200 };

void java_threads_free(struct java_threads *threads)
{
    java_heap_free(&threads->heap);
    TABLE_FREE(&threads->named);
    TABLE_FREE(&threads->rows);
}

static pid_t read_tid(const struct jvm *jvm, uint64_t thread)
{
    return (pid_t)JVM_READ(jvm, JVM_READ(jvm, thread, thread_os), os_tid);
}

/* False for a thread that is listed already, as in a list that loops. */
static bool add_thread(struct java_threads *threads, uint64_t thread)
{
    struct java_thread_row *row = TABLE_ROW(&threads->rows, (uint64_t)read_tid(threads->jvm, thread));
    bool is_new = !row->thread;
    row->thread = thread;
    return is_new;
}

static void read_list(struct java_threads *threads, uint64_t head)
{
    const struct jvm *jvm = threads->jvm;
    hash_index_free(&threads->rows.index);
    threads->rows.count = 0;
    if (jvm->layout.first_thread.size) {
        for (uint64_t thread = head;
             thread && threads->rows.count < MOST_THREADS && add_thread(threads, thread);)
            thread = JVM_READ(jvm, thread, next_thread);
        return;
    }
    uint64_t count = JVM_READ(jvm, head, thread_list_length);
    AUTO_FREE uint64_t *list =
        count <= MOST_THREADS ? jvm_copy(jvm, JVM_READ(jvm, head, thread_list_data), count * sizeof *list)
                              : NULL;
    for (uint64_t i = 0; list && i < count; i++)
        add_thread(threads, list[i]);
}

/* A new thread gives the list a new head, though malloc may hand out an old address for it. */
void java_threads_list(struct java_threads *threads)
{
    enum { REST_FACTOR = 20 };
    const struct jvm *jvm = threads->jvm;
    uint64_t now = clock_now();
    if (now < threads->next_listing)
        return;
    uint64_t head = JVM_READ(jvm, 0, first_thread) ?: JVM_READ(jvm, 0, thread_list);
    if (head == threads->listed_head && now - threads->listed_at < SECOND / 4)
        return;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_list(threads, head);
    threads->listed_head = head;
    threads->listed_at = now;
    threads->next_listing = now + REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
}

static uint64_t find_listed(struct java_threads *threads, pid_t tid)
{
    const struct java_thread_row *row = TABLE_FIND(&threads->rows, (uint64_t)tid);
    return tid && row && read_tid(threads->jvm, row->thread) == tid ? row->thread : 0;
}

uint64_t java_thread_by_tid(struct java_threads *threads, pid_t tid)
{
    return find_listed(threads, tid) ?: (java_threads_list(threads), find_listed(threads, tid));
}

pid_t java_thread_tid(struct java_threads *threads, uint64_t thread)
{
    pid_t tid = read_tid(threads->jvm, thread);
    return tid && java_thread_by_tid(threads, tid) == thread ? tid : 0;
}

static struct vm_span read_stack(const struct jvm *jvm, uint64_t thread)
{
    uint64_t base = JVM_READ(jvm, thread, thread_stack_base);
    return (struct vm_span){base - JVM_READ(jvm, thread, thread_stack_size), base};
}

uint64_t java_thread_by_stack(struct java_threads *threads, uint64_t address)
{
    java_threads_list(threads);
    VECTOR_FOR_EACH (row, &threads->rows) {
        if (!row->stack.end)
            row->stack = read_stack(threads->jvm, row->thread);
        if (vm_span_holds(row->stack, address) &&
            vm_span_holds(read_stack(threads->jvm, row->thread), address) &&
            read_tid(threads->jvm, row->thread) == (pid_t)row->key)
            return row->thread;
    }
    return 0;
}

uint64_t java_thread_of_object(struct java_threads *threads, uint64_t object)
{
    uint64_t field = java_field(&threads->heap, object, "java/lang/Thread", "eetop");
    return field ? java_number(&threads->heap, field, sizeof(uint64_t)) : 0;
}

uint64_t java_thread_object(struct java_threads *threads, uint64_t thread)
{
    const struct jvm *jvm = threads->jvm;
    uint64_t object =
        java_root(&threads->heap, JVM_READ(jvm, thread, thread_object), jvm->layout.version >= 16);
    return java_thread_of_object(threads, object) == thread ? object : 0;
}

/* A sleeper is asked about only once, so that is worth waiting for a short collection to end. */
static uint64_t await_epoch(struct java_threads *threads, uint64_t thread)
{
    const uint64_t pause = MILLISECOND, longest_in_all = 200 * MILLISECOND;
    uint64_t epoch = java_heap_epoch(&threads->heap);
    struct named_thread_row *row = TABLE_ROW(&threads->named, thread);
    for (; !epoch && !row->was_asked && threads->waited < longest_in_all; threads->waited += pause) {
        clock_sleep_until(clock_now() + pause);
        epoch = java_heap_epoch(&threads->heap);
    }
    row->was_asked = true;
    return epoch;
}

const char *java_thread_name(struct java_threads *threads, uint64_t thread)
{
    struct java_heap *heap = &threads->heap;
    uint64_t epoch = await_epoch(threads, thread);
    uint64_t field =
        epoch ? java_field(heap, java_thread_object(threads, thread), "java/lang/Thread", "name") : 0;
    AUTO_FREE char *name = field ? java_text(heap, java_reference(heap, field), LONGEST_NAME) : NULL;
    return name && *name && java_heap_epoch(heap) == epoch ? text_intern(name) : NULL;
}

struct java_frame java_thread_anchor(const struct jvm *jvm, uint64_t thread)
{
    uint64_t anchor = thread + jvm->layout.thread_anchor.offset;
    struct java_frame frame = {JVM_READ(jvm, anchor, anchor_pc), JVM_READ(jvm, anchor, anchor_sp),
                               JVM_READ(jvm, anchor, anchor_fp)};
    /* On x86, the VM stores the pc only once it needs it. */
    if (!frame.pc)
        frame.pc = jvm_word(jvm, frame.sp - sizeof frame.pc);
    return frame;
}
