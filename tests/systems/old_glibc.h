/* The calls that the test programs use, and that glibc 2.17 or 2.28 has no function or number for. */
#include <sys/syscall.h>
#include <unistd.h>

#define gettid() ((pid_t)syscall(__NR_gettid))
#define SYS_io_uring_setup __NR_io_uring_setup
#define SYS_io_uring_enter __NR_io_uring_enter

#if !__GLIBC_PREREQ(2, 27)
#define memfd_create(...) syscall(__NR_memfd_create, __VA_ARGS__)
#define copy_file_range(...) syscall(__NR_copy_file_range, __VA_ARGS__)
#define SYS_getrandom __NR_getrandom
#endif
