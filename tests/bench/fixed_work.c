/* Does a fixed amount of arithmetic, and prints the milliseconds that it took. */
#include <stdio.h>
#include <time.h>

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + (double)now.tv_nsec / 1e6;
}

int main(void)
{
    double start = milliseconds();
    unsigned long x = 3;
    for (long n = 0; n < 800000000; n++) {
        x = x * x + 1;
        __asm__ volatile("" : "+r"(x));
    }
    printf("%.1f\n", milliseconds() - start);
    return 0;
}
