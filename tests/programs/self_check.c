/* Threads that check every result of their system calls and every signal, and print "harmed" if one is not
 * what an undisturbed program gets. Each works briefly between calls, so that stops race with them. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static _Atomic int signals_seen;
static pthread_t receiver;

static void expect(int holds, const char *what)
{
    if (!holds)
        dprintf(1, "harmed: %s (%m)\n", what);
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Not random(), whose lock a forked child could find held for good. */
static int pick(int limit)
{
    static _Thread_local unsigned seed;
    return rand_r(&seed) % limit;
}

__attribute__((noinline)) static void work(void)
{
    for (long end = now() + pick(60 * MICROSECOND); now() < end;)
        continue;
}

static void poll_events(void)
{
    static int poller;
    poller = poller ? poller : epoll_create1(0);
    long start = now();
    expect(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0, "epoll_wait failed");
    expect(now() - start >= MILLISECOND, "epoll_wait returned early");
}

/* If each snapshot restarted this timeout, it would never end. */
static void poll_for_long(void)
{
    static int poller;
    poller = poller ? poller : epoll_create1(0);
    long start = now();
    expect(epoll_wait(poller, &(struct epoll_event){0}, 1, 100) == 0, "a long epoll_wait failed");
    expect(now() - start < 20L * SECOND, "a timeout was restarted");
}

static void wait_for_signal(void)
{
    sigset_t none;
    sigemptyset(&none);
    expect(sigtimedwait(&none, NULL, &(struct timespec){0, 100 * MICROSECOND}) < 0 && errno == EAGAIN,
           "sigtimedwait failed");
}

static void read_with_timeout(void)
{
    static int ends[2];
    if (!ends[0] &&
        (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ||
         setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000}, sizeof(struct timeval))))
        err(1, "socket");
    char byte;
    expect((pick(2) ? recv(ends[0], &byte, 1, 0) : read(ends[0], &byte, 1)) < 0 && errno == EAGAIN,
           "a read with a timeout failed");
}

static void nap(void)
{
    long start = now();
    expect(nanosleep(&(struct timespec){0, 200 * MICROSECOND}, NULL) == 0 &&
               now() - start >= 200 * MICROSECOND,
           "nanosleep ended early");
}

static void reap_child(void)
{
    int wanted = pick(100), status = 0;
    pid_t child = fork();
    if (child == 0) {
        work();
        _exit(wanted);
    }
    expect(waitpid(child, &status, WUNTRACED | WCONTINUED) == child && WIFEXITED(status) &&
               WEXITSTATUS(status) == wanted,
           "a child's status was wrong");
    usleep(2000);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    expect(info->si_code == SI_QUEUE && info->si_value.sival_int == signals_seen++,
           "a signal was lost, doubled or out of order");
}

static void send_signals(void)
{
    static int sent;
    while (sent - signals_seen < 20 &&
           pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = sent}) == 0)
        sent++;
    usleep(300);
}

static void receive_signals(void)
{
    usleep(100);
}

static void *repeat(void *check)
{
    for (;;) {
        work();
        ((void (*)(void))check)();
    }
    return NULL;
}

/* With an argument, SIGCHLD is left to be ignored, which a ptrace stop can spoil: see docs/safety.md. */
int main(int count, char **arguments)
{
    (void)arguments;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (count == 1)
        sigprocmask(SIG_BLOCK, &child, NULL);
    void (*checks[])(void) = {poll_events, poll_for_long, wait_for_signal, read_with_timeout,
                              nap,         reap_child,    send_signals};
    alarm(3600);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
    pthread_create(&receiver, NULL, repeat, receive_signals);
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
        pthread_create(&(pthread_t){0}, NULL, repeat, checks[i]);
    dprintf(1, "ready\n");
    pause();
}
