/* Go as a runtime. Its frames are the machine's, so it adds only the goroutines that are on no thread. */
#include "go.h"

static struct runtime *open_go(struct code_map *map, const struct code_region *code)
{
    struct go_runtime go = {.arch = code->module->image->arch};
    if (!go.arch || !go_identify(&go, code, code_map_space(map)))
        return NULL;
    return &((struct go_runtime *)xmemdup(&go, sizeof go, sizeof go))->runtime;
}

static void close_go(struct runtime *runtime)
{
    free(CONTAINER_OF(runtime, struct go_runtime, runtime));
}

const struct runtime_type go_runtime_type = {
    .name = "Go",
    .gives_way = true,
    .open = open_go,
    .close = close_go,
    .list_tasks = go_list_goroutines,
};
