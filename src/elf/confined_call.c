/* Forks a child with a large stack and a CPU timer, which hands its result back in shared memory. */
#include "confined_call.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { CPU_MICROSECONDS = 200000, LONGEST_WAIT_SECONDS = 20, SIGNAL_STACK_SIZE = 1 << 16 };

struct shared_call {
    char *(*function)(const char *text);
    const char *text;
    bool has_result;
    char result[LONGEST_CONFINED_RESULT];
};

struct known_call {
    const char *key; /* the text, interned */
    const char *result;
};

static void give_up(int signal_number)
{
    (void)signal_number;
    _exit(1);
}

/* A handler ends the child, so that an overflow of its stack leaves no core file and no line in the log. */
static void *run(void *context)
{
    static char signal_stack[SIGNAL_STACK_SIZE];
    struct shared_call *call = context;
    struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = CPU_MICROSECONDS}, NULL);

    AUTO_FREE char *result = call->function(call->text);
    if (result && strlen(result) < sizeof call->result)
        call->has_result = memcpy(call->result, result, strlen(result));
    _exit(0);
}

static const char *call_in_child(char *(*function)(const char *text), const char *text, size_t stack_size)
{
    struct shared_call *call =
        mmap(NULL, sizeof *call, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (call == MAP_FAILED)
        return NULL;
    call->function = function;
    call->text = text;
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        pthread_attr_t attributes;
        sigset_t none;
        /* Another thread may have held a lock at the fork. */
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, NULL);
        signal(SIGALRM, give_up);
        alarm(LONGEST_WAIT_SECONDS);
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, stack_size);
        _exit(pthread_create(&thread, &attributes, run, call) || pthread_join(thread, NULL));
    }
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    const char *result = call->has_result ? text_intern(call->result) : NULL;
    munmap(call, sizeof *call);
    return result;
}

const char *confined_call(char *(*function)(const char *text), const char *text, size_t stack_size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static TABLE(struct known_call) calls;
    pthread_mutex_lock(&lock);
    size_t known = calls.count;
    struct known_call *call = TABLE_ROW(&calls, text_intern(text));
    if (calls.count > known)
        call->result = call_in_child(function, text, stack_size);
    const char *result = call->result;
    pthread_mutex_unlock(&lock);
    return result;
}
