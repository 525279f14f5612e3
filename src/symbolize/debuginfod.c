/* Downloads a debug file through libdebuginfod, which is loaded on first use. */
#include "debug_file.h"
#include "hstack/base/library.h"

#if __has_include(<elfutils/debuginfod.h>)
#include <elfutils/debuginfod.h>
#include <errno.h>

int debuginfod_fetch(struct module *module, const struct build_id *id)
{
    struct {
        LIBRARY_FUNCTION(debuginfod_begin);
        LIBRARY_FUNCTION(debuginfod_find_debuginfo);
        LIBRARY_FUNCTION(debuginfod_end);
    } library;
    const struct library_symbol symbols[] = {
        LIBRARY_SYMBOL(library, debuginfod_begin),
        LIBRARY_SYMBOL(library, debuginfod_find_debuginfo),
        LIBRARY_SYMBOL(library, debuginfod_end),
    };
    struct error *error = library_load("libdebuginfod.so.1", "libdebuginfod1", symbols, ARRAY_SIZE(symbols));
    if (error) {
        module_report(module, "%s", error->message);
        error_free(error);
        return -1;
    }

    debuginfod_client *client = library.debuginfod_begin();
    int fd = client ? library.debuginfod_find_debuginfo(client, id->bytes, id->size, NULL) : -ENOMEM;
    library.debuginfod_end(client);
    if (fd == -ENOSYS)
        module_report(module, "--debuginfod has no server to ask. Name one in DEBUGINFOD_URLS.");
    else if (fd < 0 && fd != -ENOENT)
        module_report(module, "cannot fetch its debug file from debuginfod: %s", strerror(-fd));
    return MAX(fd, -1);
}
#else
int debuginfod_fetch(struct module *module, const struct build_id *id)
{
    (void)id;
    module_report(module, "--debuginfod: hstack was built without libdebuginfod.");
    return -1;
}
#endif
