/* Counts words too slowly, while a pool of threads waits for work. Ends after 2 s, or as many as it is told.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_ready = PTHREAD_COND_INITIALIZER;
static char page[8192];

__attribute__((noipa)) static void lower_case(char *text)
{
    for (size_t at = 0; at < strlen(text); at++)
        text[at] = text[at] >= 'A' && text[at] <= 'Z' ? text[at] + 32 : text[at];
}

__attribute__((noipa)) static unsigned hash_words(const char *text, int rounds)
{
    unsigned hash = 0;
    for (int at = 0; at < rounds; at++)
        hash = hash * 31 + text[at % sizeof page];
    return hash;
}

static void *take_job(void *unused)
{
    pthread_mutex_lock(&jobs_lock);
    for (;;)
        pthread_cond_wait(&jobs_ready, &jobs_lock);
    return unused;
}

int main(int count, char **arguments)
{
    for (int n = 0; n < 8; n++)
        pthread_create(&(pthread_t){0}, NULL, take_job, NULL);
    memset(page, 'A', sizeof page - 1);
    long seconds = count > 1 ? strtol(arguments[1], NULL, 10) : 2;
    while (clock() < seconds * CLOCKS_PER_SEC) {
        lower_case(page);
        hash_words(page, 100000);
    }
    return 0;
}
