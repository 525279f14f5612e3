/* C++ names are demangled and qualified, those of inlined frames too. They have no parameter
 * lists and no spaces, even where a template argument is spelled with some.
 *
 * Build g++: g++ -O2 -g -pthread -DITEM=int $SRC -o $OUT
 * Build clang++: clang++ -O2 -g -pthread -DITEM=int $SRC -o $OUT
 * Build spaces: g++ -O2 -g -pthread -DITEM='std::pair<unsigned, const char *>' $SRC -o $OUT
 * Build lto: g++ -O2 -g -gz -flto -fdebug-types-section -pthread -DITEM=int $SRC -o $OUT
 * Stack: app::detail::spin@SPIN < app::Queue<int>::drain@DRAIN < app::Worker::operator()@WORKER < app::serve@SERVE < *operator()*|*lambda*@LAMBDA < ... < start_thread
 * Stack: ... < std::thread::join* < main@MAIN
 * Stack spaces: app::detail::spin@SPIN < app::Queue<std::pair<*>*>::drain@DRAIN < app::Worker::operator()@WORKER < app::serve@SERVE
 * Stack spaces: ... < std::thread::join < main@MAIN
 * Never: _Z*
 */
#include <cstdio>
#include <thread>
#include <unistd.h>
#include <utility>

#define INLINE inline __attribute__((always_inline))

static volatile int forever = 1, after;

namespace app {
namespace detail {
INLINE void spin(int tag)
{
    __asm__ volatile("1: cmpl $0, %0; jne 1b" : : "m"(forever), "r"(tag)); // @SPIN
}
}

template <typename Item> struct Queue {
    INLINE void drain(int limit)
    {
        detail::spin(limit); // @DRAIN
        after = 1;
    }
};

struct Worker {
    __attribute__((noinline)) void operator()(int limit) const
    {
        Queue<ITEM>().drain(limit); // @WORKER
        after = 2;
    }
};

INLINE void serve(const Worker &worker, int limit)
{
    worker(limit); // @SERVE
    after = 3;
}
}

int main()
{
    alarm(60);
    std::thread thread([] {
        std::puts("ready");
        std::fflush(stdout);
        app::serve(app::Worker(), after); // @LAMBDA
        after = 4;
    });
    thread.join(); // @MAIN
    return after;
}
