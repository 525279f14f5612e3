// A ptrace stop would make epoll_wait fail, and /proc does not show the frame pointer. It is worked out from the
// code, also where no path from the function's start leads, and where sp was realigned.
//
// Build gcc: g++ -O2 -g -fno-omit-frame-pointer -pthread $SRC -o $OUT
// Build gcc-O0: g++ -O0 -g -fno-omit-frame-pointer -pthread $SRC -o $OUT
// Build gcc-static: g++ -O2 -g -fno-omit-frame-pointer -static -pthread $SRC -o $OUT
// Build clang: clang++ -std=c++17 -O2 -g -fno-omit-frame-pointer -fuse-ld=lld -pthread $SRC -o $OUT
// Stack: epoll_wait < in_cold_part < run@RUN
// Stack: epoll_wait < in_handler < run@RUN
// Stack: epoll_wait < ... < in_cleanup < run@RUN
// Stack: epoll_wait < after_fatal_call < run@RUN
// Stack: epoll_wait < realigned < run@RUN
// Lacks: incomplete
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline))
#define SLEEP() \
    if (epoll_event event; epoll_wait(poller, &event, 1, -1) < 0) \
    dprintf(1, "harmed\n")

static int poller;
static volatile long yes = 1, no;

DISTINCT void use(void *bytes) { asm volatile("" : : "r"(bytes) : "memory"); }
DISTINCT __attribute__((cold)) void rarely() { use(nullptr); }
DISTINCT void fail() { if (yes) throw 1; }

[[noreturn]] DISTINCT void die(long a, long b, long c, long d, long e, long f, long g, long h)
{
    exit(a + b + c + d + e + f + g + h);
}

DISTINCT void in_cold_part()
{
    char bytes[100];
    use(bytes);
    if (yes) {
        rarely();
        SLEEP();
    }
    use(bytes);
}

DISTINCT void in_handler()
{
    try {
        fail();
    } catch (int) {
        SLEEP();
    }
    use(nullptr);
}

struct guard {
    ~guard() { SLEEP(); }
};

DISTINCT void in_cleanup()
{
    try {
        guard sleeps;
        fail();
    } catch (int) {
    }
}

DISTINCT void after_fatal_call()
{
    if (no)
        die(no, no, no, no, no, no, no, no);
    SLEEP();
    use(nullptr);
}

DISTINCT void realigned()
{
    alignas(32) char bytes[100];
    use(bytes);
    SLEEP();
    use(bytes);
}

void *run(void *function)
{
    char bytes[64];
    use(bytes);
    reinterpret_cast<void (*)()>(function)(); // @RUN
    use(bytes);
    return nullptr;
}

int main()
{
    void (*functions[])() = {in_cold_part, in_handler, in_cleanup, after_fatal_call, realigned};
    alarm(60);
    poller = epoll_create1(0);
    pthread_t thread;
    for (auto function : functions)
        pthread_create(&thread, nullptr, run, reinterpret_cast<void *>(function));
    dprintf(1, "ready\n");
    pause();
}
