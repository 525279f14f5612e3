/* Makes one live run for each repeat of -r, and collects their totals. */
#include "repeat.h"

#include "command.h"
#include "hstack/view/run_table.h"
#include "live_run.h"
#include "process_state.h"

/* False if the run did not start or was interrupted. Such a run would spoil the means, so it is left out. */
static bool run_once(const struct options *options, struct run_table *table, int *status)
{
    struct profile *profile = profile_new();
    struct run_outcome outcome = live_run(options, profile, NULL, &(struct run_observer){0});
    bool counts = outcome.started && !interrupt_signal();
    if (counts)
        run_table_add(table, profile, outcome.status != EXIT_SUCCESS);
    if (outcome.status)
        *status = outcome.status;
    else if (interrupt_signal())
        *status = EXIT_BY_SIGNAL + interrupt_signal();
    profile_free(profile);
    return counts;
}

int repeat_command(const struct options *options, FILE *out, const struct view_options *view)
{
    struct run_table *table = run_table_new(options->command);
    int status = EXIT_SUCCESS;
    uint64_t runs = 0;
    while (runs < options->repeat && run_once(options, table, &status))
        runs++;
    if (runs)
        options->format->write_runs(out, table, view);
    run_table_free(table);
    return status;
}
