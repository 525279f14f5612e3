/* Decides whether a live run can afford to symbolize a site now. */
#include "naming_budget.h"

#include "hstack/base/clock.h"
#include "hstack/elf/image.h"
#include "hstack/symbolize/debug_search.h"
#include "hstack/symbolize/resolve.h"

#define FIRST_CREDIT (10 * MILLISECOND)

enum { SHARE = 100, NANOSECONDS_PER_BYTE = 10 };

/* Roughly: reading kallsyms, a download, inflating libc's debug file, or indexing the file's own DWARF. */
static uint64_t cost_of_opening(const struct module *module)
{
    const struct image *image = module->image;
    if (!image)
        return module->kind == MODULE_KERNEL ? 200 * MILLISECOND : 0;
    if (image->search && image->search->debuginfod)
        return SECOND;
    return module->is_system ? 60 * MILLISECOND : (uint64_t)image->status.st_size * NANOSECONDS_PER_BYTE;
}

bool naming_budget_resolve(struct naming_budget *budget, struct site *site, uint64_t now)
{
    if (site->location_count)
        return true;
    while (budget->is_open.count <= site->module->id)
        VECTOR_PUSH(&budget->is_open, false);
    bool *is_open = &budget->is_open.items[site->module->id];
    uint64_t earned = FIRST_CREDIT + (now - budget->started_at) / SHARE;
    if (budget->spent + (*is_open ? 0 : cost_of_opening(site->module)) >= earned)
        return false;

    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    site_resolve(site);
    budget->spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
    *is_open = true;
    return true;
}

void naming_budget_free(struct naming_budget *budget)
{
    VECTOR_FREE(&budget->is_open);
}
