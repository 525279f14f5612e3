/* For libFuzzer: `make fuzz-recording`. An input is a whole file if it starts as one, and else bare records,
 * which get right checksums. What loads goes into a recording that must open, and through the views. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t magic_size = sizeof RECORDING_MAGIC - 1;
    bool is_file = size >= magic_size && memcmp(data, RECORDING_MAGIC, magic_size) == 0;
    AUTO_CLOSE int input = is_file ? new_file(data, size) : file_of_records(data, size);
    AUTO_CLOSE int copy = new_file(NULL, 0);

    CLEANUP(loaded_free) struct loaded loaded = loaded_empty();
    struct recording_writer *writer;
    if (recording_writer_open(loaded.profile, copy, &writer))
        abort();
    load_into(&loaded, input, size % 8 ? NULL : &(struct selection){.tids = {(pid_t[]){4082}, 1}});
    if (recording_writer_close(writer))
        abort();
    /* The views take a hundred times as long as the reader. */
    if (size % 5 == 0)
        free(show_every_way(loaded.profile, &(size_t){0}));

    CLEANUP(loaded_free) struct loaded again = load(copy);
    if (again.error || again.profile->samples.count != loaded.profile->samples.count)
        abort();
    return 0;
}
