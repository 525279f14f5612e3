/* musl's default mutex keeps no owner, so the test programs get the error-checking type. That is its first
 * field. */
#include <pthread.h>

#undef PTHREAD_MUTEX_INITIALIZER
#define PTHREAD_MUTEX_INITIALIZER \
    { \
        .__u.__i = { PTHREAD_MUTEX_ERRORCHECK } \
    }
