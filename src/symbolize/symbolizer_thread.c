/* Resolves sites on a second thread. A libelf or libdw handle serves one thread only, so this one works on
 * copies of the modules and sites, with images of its own. It shares only the queue and interned texts. */
#include "hstack/symbolize/symbolizer_thread.h"

#include "hstack/base/background_thread.h"
#include "hstack/base/cleanup.h"
#include "hstack/elf/image.h"
#include "hstack/symbolize/debug_search.h"
#include "hstack/symbolize/resolve.h"

#include <fcntl.h>

typedef VECTOR(struct site *) site_list;

struct symbolizer_thread {
    struct profile *profile;
    size_t sites_submitted;
    VECTOR(struct module *) copies; /* by the module's id; NULL for one that is left out */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    site_list queue;
    bool is_finishing;
};

/* Waits for sites. The list is empty only when the thread is to end. */
static site_list take_queue(struct symbolizer_thread *symbolizer)
{
    pthread_mutex_lock(&symbolizer->lock);
    while (symbolizer->queue.count == 0 && !symbolizer->is_finishing)
        pthread_cond_wait(&symbolizer->changed, &symbolizer->lock);
    site_list sites = symbolizer->queue;
    symbolizer->queue = (site_list){0};
    pthread_mutex_unlock(&symbolizer->lock);
    return sites;
}

static void *resolve_queued_sites(void *context)
{
    for (site_list sites; (sites = take_queue(context)).count; VECTOR_FREE(&sites)) {
        /* List them all first: a module's sites decide how much of its DWARF is decompressed. */
        VECTOR_FOR_EACH (site, &sites)
            VECTOR_PUSH(&(*site)->module->sites, *site);
        VECTOR_FOR_EACH (site, &sites)
            site_resolve(*site);
    }
    return NULL;
}

struct symbolizer_thread *symbolizer_thread_start(struct profile *profile)
{
    AUTO_FREE struct symbolizer_thread *symbolizer =
        NEW(struct symbolizer_thread, .profile = profile, .lock = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER);
    return background_thread_start(&symbolizer->thread, resolve_queued_sites, symbolizer) ? TAKE(symbolizer)
                                                                                          : NULL;
}

static struct module *copy_module(const struct module *module)
{
    const struct image *image = module->image;
    /* Two threads would each download the same debug file. */
    if (!image || image->fd < 0 || (image->search && image->search->debuginfod))
        return NULL;
    struct image *own = image_open_at(fcntl(image->fd, F_DUPFD_CLOEXEC, 0), image->offset);
    if (!own || !image_is_intact(image)) {
        image_close(own);
        return NULL;
    }
    own->search = image->search;
    return own->module = NEW(struct module, .id = module->id, .kind = module->kind, .path = module->path,
                             .build_id = module->build_id, .root = module->root, .image = own);
}

void symbolizer_thread_submit(struct symbolizer_thread *symbolizer)
{
    const struct profile *profile = symbolizer->profile;
    while (symbolizer->copies.count < profile->modules.count)
        VECTOR_PUSH(&symbolizer->copies, copy_module(profile->modules.items[symbolizer->copies.count]));

    pthread_mutex_lock(&symbolizer->lock);
    for (; symbolizer->sites_submitted < profile->sites.count; symbolizer->sites_submitted++) {
        const struct site *site = profile->sites.items[symbolizer->sites_submitted];
        struct module *copy = symbolizer->copies.items[site->module->id];
        if (copy)
            VECTOR_PUSH(&symbolizer->queue,
                        NEW(struct site, .address = site->address, .module = copy, .id = site->id));
    }
    pthread_cond_signal(&symbolizer->changed);
    pthread_mutex_unlock(&symbolizer->lock);
}

static void move_locations(struct profile *profile, struct module *copy)
{
    VECTOR_FOR_EACH (resolved, &copy->sites) {
        struct site *site = profile->sites.items[(*resolved)->id];
        if (site->location_count == 0) {
            site->locations = TAKE((*resolved)->locations);
            site->location_count = (*resolved)->location_count;
            site->function_start = (*resolved)->function_start;
        }
        free((*resolved)->locations);
        free(*resolved);
    }
    struct module *module = profile->modules.items[copy->id];
    module->problem = module->problem ?: copy->problem;
    image_close(copy->image);
    VECTOR_FREE(&copy->sites);
    free(copy);
}

void symbolizer_thread_finish(struct symbolizer_thread *symbolizer)
{
    symbolizer_thread_submit(symbolizer);
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->is_finishing = true;
    pthread_cond_signal(&symbolizer->changed);
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_join(symbolizer->thread, NULL);

    VECTOR_FOR_EACH (copy, &symbolizer->copies)
        if (*copy)
            move_locations(symbolizer->profile, *copy);
    VECTOR_FREE(&symbolizer->copies);
    free(symbolizer);
}
