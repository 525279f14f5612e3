/* A parent and its child wait for each other, or nearly so, in the way that the argument names. It prints
 * "ready PARENT CHILD". */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *mode;
static int ends[2], spare[2];
static pthread_mutex_t *shared;

static bool is(const char *word)
{
    return strstr(mode, word);
}

static void check(bool is_done)
{
    if (!is_done)
        abort();
}

static pid_t start(const char *name, void (*work)(void))
{
    pid_t pid = fork();
    if (pid)
        return pid;
    prctl(PR_SET_NAME, name);
    work();
    _exit(0);
}

static void idle(void)
{
    pause();
}

static void *idle_thread(void *unused)
{
    return pause(), unused;
}

static void on_alarm(int signal)
{
    (void)signal;
}

static void fill(void)
{
    static char bytes[1 << 16];
    close(ends[0]);
    if (is("alarm"))
        signal(SIGALRM, on_alarm);
    if (is("poll"))
        fcntl(ends[1], F_SETFL, O_NONBLOCK);
    else if (is("timeout"))
        check(!setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){600}, sizeof(struct timeval)));
    int zeros = open("zeros", O_RDWR | O_CREAT, 0666), through[2];
    check(!ftruncate(zeros, sizeof bytes) && !pipe(through));
    while (is("sendfile"))
        sendfile(ends[1], zeros, &(off_t){0}, sizeof bytes);
    while (is("splice"))
        if (splice(through[0], NULL, ends[1], NULL, write(through[1], bytes, 4096), 0) < 0)
            abort();
    struct pollfd polled[] = {{ends[1], POLLOUT},
                              {is("eventfd") ? eventfd(0, 0)
                               : is("two")   ? spare[0]
                                             : -1,
                               POLLIN}};
    for (;;)
        if (write(ends[1], bytes, sizeof bytes) < 0) /* @FILL */
            poll(polled, 2, is("timeout") ? 600000 : -1);
}

static void receive(void)
{
    close(ends[0]);
    check(read(ends[1], &(char){0}, 1) == 1);
}

/* It may not be read by its own user, and an orphan has no tie to the others but that user. */
static void keep_unseen(void)
{
    if (is("orphan") && (setsid() < 0 || fork()))
        return;
    prctl(PR_SET_DUMPABLE, 0);
    printf("unseen %d\n", getpid());
    fflush(stdout);
    alarm(60);
    pause();
}

static void lock_range(off_t start, off_t length)
{
    int fd = open("locked", O_RDWR | O_CREAT, 0666);
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    check(!(is("flock") ? flock(fd, LOCK_EX) : fcntl(fd, is("ofd") ? F_OFD_SETLKW : F_SETLKW, &range)));
}

static void take_lock(void)
{
    if (is("mutex"))
        pthread_mutex_lock(shared);
    else
        lock_range(0, 10);
}

static void lock_elsewhere(void)
{
    lock_range(10, 10);
    check(write(ends[1], "", 1) == 1);
    pause();
}

static void share_mutex(void)
{
    pthread_mutexattr_t attributes;
    shared = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &attributes);
}

static void connect_locally(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    check(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
          !getsockname(listener, (struct sockaddr *)&address, &size) &&
          !connect(ends[1], (struct sockaddr *)&address, size));
    ends[0] = accept(listener, NULL, NULL);
}

static void watch(void)
{
    int poller = epoll_create1(0), watched[] = {ends[0], eventfd(0, 0), eventfd(0, 0)};
    struct epoll_event event = {EPOLLIN};
    for (int i = 0; i < 3; i++)
        epoll_ctl(poller, EPOLL_CTL_ADD, watched[i], &event);
    epoll_wait(poller, &event, 1, -1);
}

static void *read_pipe(void *unused)
{
    check(dup2(ends[0], 100) == 100);
    check(read(100, &(char){0}, 1) == 1);
    return unused;
}

static void reuse_descriptor(void)
{
    pthread_create(&(pthread_t){0}, NULL, read_pipe, NULL);
    while (access("reuse", F_OK))
        usleep(1000);
    dup2(is("opposite") ? spare[1] : open("reuse", O_RDONLY), 100);
    pause();
}

static pid_t start_child(void)
{
    if (is("mutex"))
        share_mutex();
    if (is("posix") || is("ofd")) {
        start("elsewhere", lock_elsewhere);
        check(read(ends[0], &(char){0}, 1) == 1);
    }
    if (is("mutex") || is("flock") || is("posix") || is("ofd")) {
        take_lock();
        return start("child", take_lock);
    }
    return start("child", is("watch")     ? watch
                          : is("reuse")   ? reuse_descriptor
                          : is("receive") ? receive
                                          : fill);
}

int main(int argc, char **argv)
{
    mode = argv[argc - 1];
    prctl(PR_SET_NAME, "parent");
    if (is("unix")) {
        check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    } else if (is("tcp")) {
        connect_locally();
    } else if (is("fifo")) {
        check(!mkfifo("fifo", 0666));
        ends[0] = open("fifo", O_RDONLY | O_NONBLOCK);
        ends[1] = open("fifo", O_WRONLY);
        check(!is("deleted") || !unlink("fifo"));
    } else if (is("given")) {
        ends[0] = 7;
        ends[1] = 8;
    } else {
        check(!pipe(ends));
    }
    check(!pipe(spare));
    pid_t child = start_child();
    close(ends[1]);
    if (is("unseen"))
        start("unseen", keep_unseen);
    if (is("keeper"))
        start("keeper", idle);
    if (is("thread"))
        pthread_create(&(pthread_t){0}, NULL, idle_thread, NULL);
    printf("ready %d %d\n", getpid(), child);
    fflush(stdout);
    waitpid(child, NULL, 0); /* @WAIT */
    abort();
}
