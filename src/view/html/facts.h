/* The part of the HTML page's data that is not tables of numbers; `Facts` in page/profile.js describes it. */
#pragma once

#include "hstack/view/view.h"
#include "source.h"

struct json_object;

/* The caller owns the result. */
struct json_object *page_facts(const struct profile *profile, const struct view_options *options,
                               const struct page_stacks *stacks, const struct page_source *source);

void page_put_stalls(struct json_object *facts, const struct profile *profile);

/* The frame's place in the facts' list of modules, or PAGE_NONE. */
long page_module_number(const struct profile *profile, const struct page_frame *frame);

/* False where snapshots have no weights, and so shares go by their count. */
bool page_is_weighted(const struct profile *profile);
