#include "base/parallel.h"

#include "base/sizes.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#define MOST_THREADS 8 /* past them, starting one more costs what it saves */

typedef struct part {
    parallel_work *work;
    const void *context;
    size_t first, count;
    pthread_t thread;
    bool started;
} part;

size_t parallel_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

static void *run_part(void *argument)
{
    const part *own = argument;
    own->work(own->context, own->first, own->count);
    return NULL;
}

void parallel_for(size_t count, size_t grain, parallel_work *work, const void *context)
{
    size_t cores = count <= grain ? 1 : size_min(parallel_cores(), MOST_THREADS);
    size_t each = size_round_up(size_div_up(count, cores), grain), used = 0;
    part parts[MOST_THREADS];
    for (size_t first = 0; first < count; first += each) {
        part *next = &parts[used++];
        *next = (part){work, context, first, .count = size_min(each, count - first)};
        next->started =
            first + each < count && pthread_create(&next->thread, NULL, run_part, next) == 0;
        if (!next->started)
            run_part(next);
    }
    for (size_t i = 0; i < used; i++)
        if (parts[i].started)
            pthread_join(parts[i].thread, NULL);
}
