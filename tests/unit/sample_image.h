/* Images for the tests that damage them. */
#pragma once

#include "hstack/base/file.h"
#include "hstack/elf/image.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>

#include <cmocka.h>

static inline struct image *image_of(const char *bytes, size_t size)
{
    int fd = memfd_create("image", 0);
    assert_int_equal(write(fd, bytes, size), size);
    return image_open(fd);
}

/* The bytes that the command writes to $OUT. */
static inline char *build(const char *command, size_t *size)
{
    char path[] = "/tmp/hstack-sample-XXXXXX";
    close(mkstemp(path));
    setenv("OUT", path, 1);
    assert_int_equal(system(command), 0);
    char *bytes = file_read_all(AT_FDCWD, path, 1 << 26, size);
    unlink(path);
    return bytes;
}
