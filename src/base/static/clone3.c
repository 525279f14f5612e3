/* Makes the static build's glibc start threads with clone. It tries clone3 first, and gives up on the EPERM
 * with which the seccomp profiles of older containers answer that. The Makefile links this in with --wrap. */
#include <errno.h>

int refuse_clone3(void) __asm__("__wrap___clone3");

int refuse_clone3(void)
{
    errno = ENOSYS;
    return -1;
}
