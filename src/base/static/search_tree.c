/* The archives of elfutils 0.192, which Debian 13 has, call these functions and do not hold them. */
#include <elfutils/version.h>

#if _ELFUTILS_VERSION == 192
#include <search.h>
#include <stddef.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* A tree begins with its root. Its lock is not needed, as each handle serves one thread. */

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, __free_fn_t free_node)
{
    tdestroy(*root, free_node);
    *root = NULL;
}

#define PASS_ON(function) \
    void *eu_##function(const void *key, void **root, __compar_fn_t compare) \
    { \
        return function(key, root, compare); \
    }

PASS_ON(tsearch)
PASS_ON(tfind)
PASS_ON(tdelete)
#endif
