/* Knows the layouts of pthread objects in glibc 2.12 to 2.43, and in musl. */
#include "pthread_layout.h"

#include "hstack/symbolize/debug_info.h"

#include <linux/futex.h>

enum { NEWEST_GLIBC = 43, LARGEST_TID = 1 << 22 };

/* Fields of glibc's objects, as indexes of 32-bit words. */
enum { MUTEX_LOCK = 0, MUTEX_OWNER = 2, MUTEX_WORDS = 5 };
enum { RWLOCK_READERS = 0, RWLOCK_PHASE = 2, RWLOCK_WRITERS = 3, RWLOCK_WORDS = 8 };
/* Before 2.25. The two counts have been padding since, and always 0. */
enum { OLD_READER_COUNT = 1, OLD_READERS_WAKEUP, OLD_WRITER_WAKEUP, OLD_READERS_QUEUED, OLD_WRITERS_QUEUED };

enum { RWLOCK_WRITE_HELD = 3, RWLOCK_HAS_WAITERS = 2 };

pid_t mutex_owner(struct address_space *space, uint64_t address)
{
    uint32_t words[MUTEX_WORDS];
    if (!address_space_read(space, address, words, sizeof words))
        return 0;
    /* Robust and priority-inheriting mutexes keep the owner in the lock word. So do musl's. */
    uint32_t lock = words[MUTEX_LOCK],
             owner = lock & FUTEX_WAITERS ? lock & FUTEX_TID_MASK : words[MUTEX_OWNER];
    bool is_held = lock == 1 || lock == MUTEX_CONTENDED || (lock & FUTEX_TID_MASK) == owner;
    return is_held && owner <= LARGEST_TID ? (pid_t)owner : 0;
}

bool futex_is_glibc_mutex(const struct futex_wait *futex, bool is_named)
{
    enum { KIND_BITS = 0x3ff, MOST_USERS = 1 << 20 };
    uint32_t words[MUTEX_WORDS];
    if (!address_space_read(futex->space, futex->address, words, sizeof words) ||
        words[MUTEX_LOCK] != futex->expected)
        return false;
    bool is_wide = futex->arch->word_size == 8;
    uint32_t users = words[is_wide ? 3 : 4], kind = words[is_wide ? 4 : 3];
    pid_t owner = mutex_owner(futex->space, futex->address);
    return (futex->expected == MUTEX_CONTENDED || futex->expected & FUTEX_WAITERS) && users >= 1 &&
           users < MOST_USERS && kind <= KIND_BITS && owner && (uint32_t)owner == words[MUTEX_OWNER] &&
           (is_named || futex->finder->find(futex->finder, owner));
}

/* musl's mutex has its type before the lock word, which holds an id unless the type is the default. */
bool futex_is_musl_mutex_with_owner(const struct futex_wait *futex)
{
    enum { TYPE_BITS = 15, IS_SHARED = 128 };
    uint32_t type;
    return futex->expected & FUTEX_WAITERS &&
           address_space_read(futex->space, futex->address - sizeof type, &type, sizeof type) &&
           type & TYPE_BITS && !(type & ~(TYPE_BITS | IS_SHARED));
}

bool futex_is_old_condition(const struct futex_wait *futex)
{
    enum { FUTEX, TOTAL_SEQ, WAKEUP_SEQ = 3, WORDS };
    uint32_t words[WORDS];
    return address_space_read(futex->space, futex->address, words, sizeof words) && words[TOTAL_SEQ] &&
           words[FUTEX] == words[TOTAL_SEQ] + words[WAKEUP_SEQ];
}

static bool is_old_rwlock(const uint32_t *words)
{
    return words[OLD_READERS_QUEUED] || words[OLD_WRITERS_QUEUED];
}

static uint32_t writer_field(const uint32_t *words, const struct arch *arch)
{
    return words[arch->word_size == 8 ? 6 : 7];
}

pid_t rwlock_writer(struct address_space *space, const struct arch *arch, uint64_t address)
{
    uint32_t words[RWLOCK_WORDS];
    if (!address_space_read(space, address, words, sizeof words))
        return 0;
    bool is_held = is_old_rwlock(words) ? !words[OLD_READER_COUNT]
                                        : (words[RWLOCK_READERS] & RWLOCK_WRITE_HELD) == RWLOCK_WRITE_HELD;
    return is_held && writer_field(words, arch) <= LARGEST_TID ? (pid_t)writer_field(words, arch) : 0;
}

/* Whether a rwlock with these words can have a waiter on the one at `index`. */
static bool has_waiter_at(const uint32_t *words, const struct futex_wait *futex, size_t index)
{
    if (words[index] != futex->expected || writer_field(words, futex->arch) > LARGEST_TID)
        return false;
    if (is_old_rwlock(words)) {
        uint32_t queued = words[index == OLD_READERS_WAKEUP ? OLD_READERS_QUEUED : OLD_WRITERS_QUEUED];
        return words[0] <= MUTEX_CONTENDED && queued && queued <= LARGEST_TID &&
               !words[OLD_READER_COUNT] != !writer_field(words, futex->arch);
    }
    return words[RWLOCK_READERS] & RWLOCK_WRITE_HELD && (futex->expected | 1) == (RWLOCK_HAS_WAITERS | 1) &&
           words[RWLOCK_PHASE] <= RWLOCK_WRITE_HELD && words[RWLOCK_WRITERS] <= RWLOCK_WRITE_HELD;
}

uint64_t futex_rwlock(const struct futex_wait *futex)
{
    for (size_t index = RWLOCK_PHASE; index <= RWLOCK_WRITERS; index++) {
        uint32_t words[RWLOCK_WORDS];
        uint64_t start = futex->address - index * sizeof *words;
        if (start % futex->arch->word_size == 0 &&
            address_space_read(futex->space, start, words, sizeof words) &&
            has_waiter_at(words, futex, index))
            return start;
    }
    return 0;
}

/* 0 if it cannot be read. */
static uint64_t pointer_at(const struct futex_wait *futex, uint64_t address)
{
    uint64_t pointer = 0;
    return address_space_read(futex->space, address, &pointer, futex->arch->word_size) ? pointer : 0;
}

/* In struct pthread, the id follows the node of a doubly linked list of threads. */
static const struct thread *thread_with_id_at(const struct futex_wait *futex, uint64_t address, uint32_t tid)
{
    uint64_t word = futex->arch->word_size, node = address - 2 * word;
    bool is_listed = tid && tid <= LARGEST_TID && pointer_at(futex, pointer_at(futex, node) + word) == node &&
                     pointer_at(futex, pointer_at(futex, node + word)) == node;
    return is_listed ? futex->finder->find(futex->finder, (pid_t)tid) : NULL;
}

/* A joiner waits on the word that the kernel clears when the thread ends. That was the thread's id;
 * since 2.43 it is `joinstate`, further on. */
const struct thread *futex_glibc_thread(const struct futex_wait *futex)
{
    enum { LARGEST_JOIN_STATE = 3, FARTHEST_JOIN_STATE = 1024 };
    if (!futex->is_shared)
        return NULL;
    const struct thread *thread = thread_with_id_at(futex, futex->address, futex->expected);
    uint32_t words[FARTHEST_JOIN_STATE / sizeof(uint32_t)];
    uint64_t start = futex->address - sizeof words;
    if (thread || futex->expected > LARGEST_JOIN_STATE ||
        !address_space_read(futex->space, start, words, sizeof words))
        return thread;
    for (size_t i = ARRAY_SIZE(words); !thread && i-- > 0;)
        thread = thread_with_id_at(futex, start + i * sizeof *words, words[i]);
    return thread;
}

/* musl's descriptor starts with its own address. A few pointers on come `tid`, `errno_val` and the word. */
const struct thread *futex_musl_thread(const struct futex_wait *futex)
{
    enum { MOST_POINTERS = 8 };
    uint32_t tid;
    uint64_t word = futex->arch->word_size, address = futex->address - 2 * sizeof tid;
    for (uint64_t self = address - word; self >= address - MOST_POINTERS * word && self < address;
         self -= word)
        if (pointer_at(futex, self) == self && address_space_read(futex->space, address, &tid, sizeof tid))
            return futex->finder->find(futex->finder, (pid_t)tid);
    return NULL;
}

/* From the text that libc.so.6 prints when it is run; 0 for any other file. */
static int find_glibc_minor(struct image *image)
{
    static const char prefix[] = " release version 2.";
    uint64_t address;
    if (image_function_address(image, "gnu_get_libc_version", &address) != NAME_FOUND)
        return 0;
    VECTOR_FOR_EACH (segment, &image->segments) {
        size_t size;
        const uint8_t *bytes =
            segment->p_type == PT_LOAD ? image_bytes(image, segment->p_vaddr, &size) : NULL;
        const uint8_t *found = bytes && size > 2 ? memmem(bytes, size - 2, prefix, strlen(prefix)) : NULL;
        if (found)
            return 10 * (found[strlen(prefix)] - '0') + found[strlen(prefix) + 1] - '0';
    }
    return 0;
}

static void release_nothing(void *data)
{
    (void)data;
}

void note_unknown_glibc(struct profile *profile, const struct module *module)
{
    static const struct image_cache_type was_checked_type = {sizeof(bool), release_nothing};
    bool *was_checked =
        module->image && module->is_system ? image_cache(module->image, &was_checked_type) : NULL;
    if (!was_checked || *was_checked || !image_is_intact(module->image))
        return;
    *was_checked = true;
    int minor = find_glibc_minor(module->image);
    if (minor > NEWEST_GLIBC)
        profile_note(profile,
                     "glibc 2.%d is newer than the 2.%d that hstack knows, so a wait on a futex may lack "
                     "its owner, and a deadlock may be missed",
                     minor, NEWEST_GLIBC);
}
