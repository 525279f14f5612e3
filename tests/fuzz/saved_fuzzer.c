/* A libFuzzer target for the readers of cores, perf.data and packed files; `make fuzz-saved` runs it. */
#include "hstack/base/cleanup.h"
#include "hstack/os/packed_file.h"
#include "hstack/source/saved.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MAGIC_SIZE = 8 };

static void unpack(int fd, const uint8_t *head)
{
    CLEANUP(packed_file_close) struct packed_file *packed = NULL;
    AUTO_CLOSE int copy = -1;
    error_free(packed_file_open(fd, head, MAGIC_SIZE, &packed) ?: packed_file_copy(packed, 0, &copy));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    if (size < MAGIC_SIZE || write(fd, bytes, size) != (ssize_t)size)
        return 0;
    lseek(fd, MAGIC_SIZE, SEEK_SET);
    if (compression_of(bytes, size)) {
        unpack(fd, bytes);
        return 0;
    }

    struct debug_search search = {0};
    struct profile *profile = profile_new();
    struct image_store *store = image_store_new(profile, &search);
    struct saved_options options = {.path = "input",
                                    .detail = {.arguments = true, .strings = true},
                                    .wants_waits = size & 8,
                                    .has_time_axis = size & 16};
    bool is_core = memcmp(bytes, ELFMAG, SELFMAG) == 0;
    error_free(is_core ? core_load(profile, store, fd, &options)
                       : perf_data_load(profile, store, fd, &options));
    image_store_free(store);
    profile_free(profile);
    return 0;
}
