/* Waits as other versions of glibc do, so that tests need no copy of them. Each thread is named after its
 * function. x86-64 only. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline, noipa))
#define WAIT(word, operation) (syscall(SYS_futex, (word), (operation), *(word), NULL), abort())

pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;

/* Before 2.25. */
struct {
    uint32_t lock, readers, readers_wakeup, writer_wakeup, readers_queued, writers_queued, writer, shared;
} old_table = {.readers_wakeup = 7, .writer_wakeup = 2, .readers_queued = 1, .writers_queued = 1};
struct {
    uint32_t lock, futex;
    uint64_t total_seq, wakeup_seq;
} old_news = {.futex = 2, .total_seq = 2};

static pthread_t first;

/* 2.17 jumps to a stub, whose CFI gives the caller's pc as its own less a constant. */
void jump_to_stub(void);
__asm__(".type jump_to_stub, @function\n"
        "jump_to_stub: .cfi_startproc\n"
        "    sub $8, %rsp; .cfi_adjust_cfa_offset 8\n"
        "    .fill 8, 1, 0x90; jmp _L_lock_1\n"
        "1:  ud2; .cfi_endproc; .size jump_to_stub, . - jump_to_stub\n"
        ".type _L_lock_1, @function\n"
        "_L_lock_1: .cfi_startproc simple; .cfi_def_cfa rsp, 0\n"
        "    .cfi_escape 0x16, 16, 2, 0x80, 0x72\n" /* DW_CFA_val_expression rip: DW_OP_breg16 -14 */
        "    lea plain_lock(%rip), %rdi; call pthread_mutex_lock\n"
        "    jmp 1b; .cfi_endproc; .size _L_lock_1, . - _L_lock_1\n");

DISTINCT static void pthread_rwlock_old(uint32_t *word)
{
    WAIT(word, FUTEX_WAIT_PRIVATE);
}

DISTINCT static void pthread_cond_old_wait(uint32_t *word)
{
    WAIT(word, FUTEX_WAIT_PRIVATE);
}

DISTINCT static void *stub(void *unused)
{
    jump_to_stub();
    abort();
    return unused;
}

DISTINCT static void *reader(void *unused)
{
    pthread_rwlock_old(&old_table.readers_wakeup);
    return unused;
}

DISTINCT static void *writer(void *unused)
{
    pthread_rwlock_old(&old_table.writer_wakeup);
    return unused;
}

DISTINCT static void *listener(void *unused)
{
    pthread_cond_old_wait(&old_news.futex);
    return unused;
}

/* 2.43 waits for a state of 2 in the descriptor, from a function without a symbol. This uses the value of a
 * thread-specific key that the program does not have. */
DISTINCT static void *joiner(void *unused)
{
    uint32_t *state = (uint32_t *)(first + 1048);
    *state = 2;
    WAIT(state, FUTEX_WAIT);
    return unused;
}

static pthread_t start(void *(*function)(void *), const char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

int main(void)
{
    alarm(120);
    old_table.writer = (uint32_t)gettid();
    pthread_mutex_lock(&plain_lock);
    first = start(stub, "stub");
    start(reader, "reader");
    start(writer, "writer");
    start(listener, "listener");
    start(joiner, "joiner");
    dprintf(1, "ready\n");
    pause();
}
