/* The entry point: parses the options, and does what they ask. */
#include "list_events.h"
#include "message.h"
#include "process_state.h"
#include "show.h"
#include "watch/watch.h"

#include <errno.h>

static const char help[] =
#include "help.inc"
    ;

static int act(struct options *options)
{
    if (options->action == ACTION_SHOW)
        return options->watch.is_wanted ? watch_run(options) : show(options);
    if (options->action == ACTION_LIST_EVENTS && message_error(list_events(stdout, options)))
        return EXIT_UNREAD;
    if (options->action != ACTION_LIST_EVENTS)
        fputs(options->action == ACTION_HELP ? help : "hstack " HSTACK_VERSION "\n", stdout);
    return fflush(stdout) && message_error(error_from_errno("cannot write the output")) ? EXIT_UNREAD
                                                                                        : EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    struct options options;
    xmalloc_set_program_name("hstack");
    process_state_init();
    struct error *error = options_parse(count, arguments, &options);
    /* gstack knows no status but 0 and 1. */
    int failure = options.view.as_gstack || (error && error->code == ESRCH) ? EXIT_UNREAD : EXIT_USAGE;
    int status = message_error(error) ? failure : act(&options);
    options_free(&options);
    return status;
}
