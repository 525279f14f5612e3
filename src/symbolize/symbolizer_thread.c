/* Neither libelf nor libdw lets two threads use one handle. So the second thread works on twins: copies of
 * the modules and sites, with images of their own. The threads share only the queue and the interned texts.
 */
#include "hstack/symbolize/symbolizer_thread.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/helper.h"
#include "hstack/elf/image.h"
#include "hstack/symbolize/resolve.h"

#include <fcntl.h>

typedef VECTOR(struct site *) site_list;

struct namer {
    struct profile *profile;
    size_t sites_seen;
    VECTOR(struct module *) twins; /* by the module's id; NULL for one that is left out */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    site_list queue;
    bool is_finishing;
};

/* Empty at the end. */
static site_list take_queue(struct namer *namer)
{
    pthread_mutex_lock(&namer->lock);
    while (namer->queue.count == 0 && !namer->is_finishing)
        pthread_cond_wait(&namer->changed, &namer->lock);
    site_list sites = namer->queue;
    namer->queue = (site_list){0};
    pthread_mutex_unlock(&namer->lock);
    return sites;
}

static void *name_sites(void *context)
{
    for (site_list sites; (sites = take_queue(context)).count; VECTOR_FREE(&sites)) {
        /* All of them first: a module's sites tell how much of its debug file to inflate. */
        VECTOR_FOR_EACH (site, &sites)
            VECTOR_PUSH(&(*site)->module->sites, *site);
        VECTOR_FOR_EACH (site, &sites)
            site_resolve(*site);
    }
    return NULL;
}

struct namer *namer_start(struct profile *profile)
{
    AUTO_FREE struct namer *namer = NEW(struct namer, .profile = profile, .lock = PTHREAD_MUTEX_INITIALIZER,
                                        .changed = PTHREAD_COND_INITIALIZER);
    return helper_start(&namer->thread, name_sites, namer) ? TAKE(namer) : NULL;
}

static struct module *twin_of(const struct module *module)
{
    const struct image *image = module->image;
    /* Two threads would each download the same debug file. */
    if (!image || image->fd < 0 || (image->search && image->search->debuginfod))
        return NULL;
    struct image *own = image_open(fcntl(image->fd, F_DUPFD_CLOEXEC, 0));
    if (!own || !image_is_intact(image)) {
        image_close(own);
        return NULL;
    }
    own->search = image->search;
    return own->module = NEW(struct module, .id = module->id, .kind = module->kind, .path = module->path,
                             .build_id = module->build_id, .root = module->root, .image = own);
}

void namer_catch_up(struct namer *namer)
{
    const struct profile *profile = namer->profile;
    while (namer->twins.count < profile->modules.count)
        VECTOR_PUSH(&namer->twins, twin_of(profile->modules.items[namer->twins.count]));

    pthread_mutex_lock(&namer->lock);
    for (; namer->sites_seen < profile->sites.count; namer->sites_seen++) {
        const struct site *site = profile->sites.items[namer->sites_seen];
        struct module *twin = namer->twins.items[site->module->id];
        if (twin)
            VECTOR_PUSH(&namer->queue,
                        NEW(struct site, .address = site->address, .module = twin, .id = site->id));
    }
    pthread_cond_signal(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
}

static void adopt_names(struct profile *profile, struct module *twin)
{
    VECTOR_FOR_EACH (named, &twin->sites) {
        struct site *site = profile->sites.items[(*named)->id];
        if (site->location_count == 0) {
            site->locations = TAKE((*named)->locations);
            site->location_count = (*named)->location_count;
            site->function_start = (*named)->function_start;
        }
        free((*named)->locations);
        free(*named);
    }
    struct module *module = profile->modules.items[twin->id];
    module->problem = module->problem ?: twin->problem;
    image_close(twin->image);
    VECTOR_FREE(&twin->sites);
    free(twin);
}

void namer_finish(struct namer *namer)
{
    namer_catch_up(namer);
    pthread_mutex_lock(&namer->lock);
    namer->is_finishing = true;
    pthread_cond_signal(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    pthread_join(namer->thread, NULL);

    VECTOR_FOR_EACH (twin, &namer->twins)
        if (*twin)
            adopt_names(namer->profile, *twin);
    VECTOR_FREE(&namer->twins);
    free(namer);
}
