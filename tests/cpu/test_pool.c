#include "support/unit.h"

#include "cpu/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, MAX_GROUPS = 200 };

static thread_pool *pool;
static unsigned runs[MAX_GROUPS];
static pthread_t runner[MAX_GROUPS];
static atomic_uint arrived;
static unsigned shared_words[THREADS];

static int start(void **state)
{
    (void)state;
    char text[128];
    return pool_create(THREADS, &pool, &(gpurun_error){text, sizeof text});
}

static int stop(void **state)
{
    (void)state;
    pool_destroy(pool);
    return 0;
}

static void launch(void (*run)(const gpurun_native_range *), uint32_t groups, uint32_t wait)
{
    pool_job job = {run,
                    {.groups = {groups, 1, 1}, .count = groups, .shared = shared_words},
                    sizeof *shared_words};
    pool_run(pool, &job, wait);
}

static void count_runs(const gpurun_native_range *range)
{
    for (uint64_t group = range->first; group < range->first + range->count; group++) {
        runs[group]++;
        runner[group] = pthread_self();
    }
}

/* Ends only if every thread runs a group at once. */
static void meet(const gpurun_native_range *range)
{
    ++*(unsigned *)range->shared;
    arrived++;
    while (arrived % THREADS != 0)
        usleep(100);
}

UNIT_TEST(every_group_runs_once_before_the_launch_returns)
{
    for (uint32_t round = 0; round < 4000; round++) {
        uint32_t groups = round * 7 % MAX_GROUPS + 1;
        memset(runs, 0, sizeof runs);
        if (round % 100 == 0)
            pool_rest(pool);
        launch(count_runs, groups, round % 2 ? GPURUN_WAIT_SPIN : GPURUN_WAIT_BLOCK);
        for (uint32_t group = 0; group < MAX_GROUPS; group++)
            assert_int_equal(runs[group], group < groups);
    }
}

UNIT_TEST(one_group_runs_on_the_calling_thread)
{
    launch(count_runs, 1, GPURUN_WAIT_SPIN);
    assert_true(pthread_equal(runner[0], pthread_self()));
}

UNIT_TEST(sleeping_threads_wake_and_each_has_its_own_shared_bytes)
{
    for (unsigned round = 1; round <= 4; round++) {
        usleep(5000);
        launch(meet, THREADS, round % 2 ? GPURUN_WAIT_SPIN : GPURUN_WAIT_BLOCK);
        for (int thread = 0; thread < THREADS; thread++)
            assert_int_equal(shared_words[thread], round);
    }
}

UNIT_TEST(idle_threads_use_no_processor_time)
{
    launch(meet, THREADS, GPURUN_WAIT_SPIN);
    clock_t before = clock();
    usleep(200 * 1000);
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_group_runs_once_before_the_launch_returns),
        cmocka_unit_test(one_group_runs_on_the_calling_thread),
        cmocka_unit_test(sleeping_threads_wake_and_each_has_its_own_shared_bytes),
        cmocka_unit_test(idle_threads_use_no_processor_time),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
