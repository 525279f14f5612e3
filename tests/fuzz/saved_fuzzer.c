/* A libFuzzer target for both readers of saved files; `make fuzz-saved` runs it. */
#include "hstack/base/cleanup.h"
#include "hstack/source/saved.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    enum { MAGIC_SIZE = 8 };
    AUTO_CLOSE int fd = memfd_create("input", 0);
    if (size < MAGIC_SIZE || write(fd, bytes, size) != (ssize_t)size)
        return 0;
    lseek(fd, MAGIC_SIZE, SEEK_SET);

    struct debug_search search = {0};
    struct profile *profile = profile_new();
    struct image_store *store = image_store_new(profile, &search);
    struct saved_options options = {.path = "input", .detail = {.arguments = true, .strings = true}};
    bool is_core = memcmp(bytes, ELFMAG, SELFMAG) == 0;
    error_free(is_core ? core_load(profile, store, fd, &options)
                       : perf_data_load(profile, store, fd, &options));
    image_store_free(store);
    profile_free(profile);
    return 0;
}
