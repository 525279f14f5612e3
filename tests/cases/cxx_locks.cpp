// A cycle of three kinds of lock, a thread that waits for itself, and a lock whose owner has ended.
//
// Build gcc: g++ -O2 -g -pthread $SRC -o $OUT
// Stack: ... < first
// Shows: deadlock of 3 threads
// Shows: "first" in first at \S*cxx_locks.cpp:\d+ waits for mutex app::recursive, held by \d+ "second"
// Shows: "second" in second at \S*cxx_locks.cpp:\d+ waits for rwlock app::shared, held by \d+ "third"
// Shows: "third" in third at \S*cxx_locks.cpp:\d+ waits for mutex app::plain, held by \d+ "first"
// Shows: deadlock of 1 thread
// Shows: waiting for mutex app::abandoned, held by thread \d+, which has ended
#include <mutex>
#include <pthread.h>
#include <shared_mutex>
#include <stdio.h>
#include <thread>
#include <unistd.h>

namespace app {
std::mutex plain, own, abandoned;
std::recursive_mutex recursive;
std::shared_mutex shared;
}

static pthread_barrier_t all_hold;

static void meet(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&all_hold);
}

void first()
{
    std::lock_guard held(app::plain);
    meet("first");
    std::lock_guard wanted(app::recursive);
}

void second()
{
    std::lock_guard held(app::recursive), again(app::recursive);
    meet("second");
    std::shared_lock wanted(app::shared);
}

void third()
{
    std::lock_guard held(app::shared);
    meet("third");
    std::lock_guard wanted(app::plain);
}

void selfish()
{
    std::lock_guard held(app::own);
    meet("selfish");
    std::lock_guard wanted(app::own);
}

int main()
{
    alarm(60);
    std::thread([] { app::abandoned.lock(); }).join();
    pthread_barrier_init(&all_hold, nullptr, 5);
    for (auto function : {first, second, third, selfish})
        std::thread(function).detach();
    meet("main");
    dprintf(1, "ready\n");
    app::abandoned.lock();
}
