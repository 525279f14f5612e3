/* Sets hstack's signal handlers and limits, and restores them for a command. */
#include "process_state.h"

#include "hstack/base/clock.h"
#include "hstack/base/memory.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* `timeout` signals the process and then its group: that is one request, not two. */
#define SAME_REQUEST (SECOND / 2)

static const int changed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGCHLD};

static struct {
    struct sigaction actions[ARRAY_SIZE(changed_signals)];
    struct rlimit descriptors;
    int timer_slack;
} original;

static volatile sig_atomic_t received, is_shared, waits_for_command;

static void on_interrupt(int number, siginfo_t *info, void *context)
{
    static uint64_t first_at;
    (void)context;
    bool from_terminal = info->si_code == SI_KERNEL;
    if (!received || is_shared) {
        first_at = received ? first_at : clock_now();
        is_shared = from_terminal;
    }
    if (received && clock_now() - first_at > SAME_REQUEST && !waits_for_command) {
        signal(number, SIG_DFL);
        raise(number);
    }
    received = number;
}

static void on_child(int number)
{
    (void)number; /* the handler only has to interrupt the sampler's sleep */
}

void process_state_init(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(changed_signals); i++)
        sigaction(changed_signals[i], NULL, &original.actions[i]);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    original.timer_slack = prctl(PR_GET_TIMERSLACK);
    getrlimit(RLIMIT_NOFILE, &original.descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){original.descriptors.rlim_max, original.descriptors.rlim_max});
}

void process_state_catch_interrupts(bool has_command)
{
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART}, hangup;
    sigfillset(&action.sa_mask);
    waits_for_command = has_command;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &action, NULL);
    if (has_command) {
        sigaction(SIGQUIT, &action, NULL);
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_RESTART | SA_NOCLDSTOP},
                  NULL);
    }
}

void process_state_restore(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(changed_signals); i++)
        sigaction(changed_signals[i], &original.actions[i], NULL);
    setrlimit(RLIMIT_NOFILE, &original.descriptors);
    prctl(PR_SET_TIMERSLACK, original.timer_slack);
}

int interrupt_signal(void)
{
    return received;
}

bool interrupt_is_shared(void)
{
    return is_shared;
}
