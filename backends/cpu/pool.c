#include "cpu/pool.h"

#include "cpu/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINE_PAIR = 128, /* processors fetch cache lines in pairs */
    MAX_PIECES = 8,  /* of one thread's share */
    POLLS_PER_LOOK_AT_CLOCK = 64,
    YIELD_AFTER_NS = 50 * 1000,
    SLEEP_AFTER_NS = 1000 * 1000,
};

/* One thread's groups. They are the same on every run of a launch, so their data stays in that
 * core's cache; but any thread may take a piece, so one that is asleep or preempted delays nobody.
 * The plain fields are read only by whoever holds a piece, which keeps the launch from ending. */
typedef struct share {
    alignas(LINE_PAIR) atomic_uint untaken; /* pieces */
    atomic_uint unfinished;
    atomic_uint owner_sleeps;
    atomic_uint caller_sleeps;
    const pool_job *job;
    uint64_t first, count;
    uint32_t pieces;
    uint32_t peers; /* shares worth looking through once this one is done */
} share;

typedef struct worker {
    thread_pool *pool;
    uint32_t index;
    pthread_t thread;
} worker;

struct thread_pool {
    share *shares;   /* the caller's first */
    worker *workers; /* the first is unused */
    uint32_t threads;
    atomic_bool resting, closing;
};

static void sleep_while(atomic_uint *word, unsigned value)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

typedef struct poller {
    uint32_t polls;
    int64_t since;
} poller;

/* Lets a moment pass, and returns how long the polling has lasted when it happens to know. A long
 * wait yields, in case the thread that it waits for needs this core. */
static int64_t poll_pause(poller *state)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    if (++state->polls % POLLS_PER_LOOK_AT_CLOCK != 0)
        return 0;
    int64_t now = cpu_clock_ns();
    if (state->since == 0)
        state->since = now;
    if (now - state->since > YIELD_AFTER_NS)
        sched_yield();
    return now - state->since;
}

/* Where part `index` starts when `count` things are cut into `parts`. */
static uint64_t part_start(uint64_t count, uint32_t parts, uint32_t index)
{
    uint64_t longer = count % parts;
    return count / parts * index + (index < longer ? index : longer);
}

/* Runs pieces until none is left to take. Returns the share's `peers`, or 0 if it ran none. */
static uint32_t drain(share *from, uint32_t thread)
{
    uint32_t peers = 0;
    unsigned untaken = atomic_load_explicit(&from->untaken, memory_order_relaxed);
    while (untaken > 0) {
        if (!atomic_compare_exchange_weak(&from->untaken, &untaken, untaken - 1))
            continue;
        const pool_job *job = from->job;
        uint32_t piece = from->pieces - untaken;
        uint64_t start = part_start(from->count, from->pieces, piece);
        gpurun_native_range range = job->range;
        range.first = from->first + start;
        range.count = part_start(from->count, from->pieces, piece + 1) - start;
        if (range.shared)
            range.shared = (char *)range.shared + thread * job->shared_stride;
        peers = from->peers;
        job->run(&range);
        if (atomic_fetch_sub(&from->unfinished, 1) == 1 && atomic_load(&from->caller_sleeps))
            wake(&from->unfinished);
        untaken--;
    }
    return peers;
}

static void await_work(thread_pool *pool, share *own)
{
    poller state = {0};
    while (!atomic_load(&own->untaken) && !atomic_load(&pool->closing)) {
        if (poll_pause(&state) < SLEEP_AFTER_NS && !atomic_load(&pool->resting))
            continue;
        atomic_store(&own->owner_sleeps, 1);
        if (!atomic_load(&own->untaken) && !atomic_load(&pool->closing))
            sleep_while(&own->owner_sleeps, 1);
        atomic_store(&own->owner_sleeps, 0);
        state = (poller){0};
    }
}

static void rouse(share *owned)
{
    if (atomic_load(&owned->owner_sleeps) && atomic_exchange(&owned->owner_sleeps, 0))
        wake(&owned->owner_sleeps);
}

static void *work(void *argument)
{
    const worker *self = argument;
    thread_pool *pool = self->pool;
    share *own = &pool->shares[self->index];
    while (!atomic_load(&pool->closing)) {
        await_work(pool, own);
        uint32_t peers = drain(own, self->index);
        for (uint32_t step = 1; step < peers; step++)
            drain(&pool->shares[(self->index + step) % peers], self->index);
    }
    return NULL;
}

static void await_share(share *other, uint32_t wait)
{
    poller state = {0};
    while (atomic_load(&other->unfinished)) {
        if (wait == GPURUN_WAIT_SPIN) {
            poll_pause(&state);
            continue;
        }
        atomic_store(&other->caller_sleeps, 1);
        unsigned unfinished = atomic_load(&other->unfinished);
        if (unfinished)
            sleep_while(&other->unfinished, unfinished);
        atomic_store(&other->caller_sleeps, 0);
    }
}

/* Plain stores and one fence, so that the cache misses on all the shares overlap. */
static void deal(thread_pool *pool, const pool_job *job, uint32_t threads)
{
    uint64_t groups = job->range.count, each = groups / threads, longer = groups % threads;
    uint64_t first = 0;
    for (uint32_t i = 0; i < threads; i++)
        __builtin_prefetch(&pool->shares[i], 1);
    for (uint32_t i = 0; i < threads; i++) {
        share *to = &pool->shares[i];
        uint64_t count = each + (i < longer);
        uint32_t pieces = count < MAX_PIECES ? (uint32_t)count : MAX_PIECES;
        to->job = job;
        to->first = first;
        to->count = count;
        to->pieces = pieces;
        to->peers = groups > threads ? threads : 0;
        atomic_store_explicit(&to->unfinished, pieces, memory_order_relaxed);
        atomic_store_explicit(&to->untaken, pieces, memory_order_release);
        first += count;
    }
    atomic_thread_fence(memory_order_seq_cst);
}

void pool_run(thread_pool *pool, const pool_job *job, uint32_t wait)
{
    uint32_t threads =
        job->range.count < pool->threads ? (uint32_t)job->range.count : pool->threads;
    if (threads <= 1) {
        job->run(&job->range);
        return;
    }
    if (atomic_load(&pool->resting))
        atomic_store(&pool->resting, false);
    deal(pool, job, threads);
    for (uint32_t i = 1; i < threads; i++)
        rouse(&pool->shares[i]);
    for (uint32_t i = 0; i < threads; i++)
        drain(&pool->shares[i], 0);
    for (uint32_t i = 0; i < threads; i++)
        await_share(&pool->shares[i], wait);
}

void pool_rest(thread_pool *pool)
{
    if (!atomic_load(&pool->resting))
        atomic_store(&pool->resting, true);
}

/* Workers block the signals that come from outside, which are the host's to handle. */
static int start_workers(thread_pool *pool, uint32_t threads)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int problem = 0;
    while (pool->threads < threads && !problem) {
        worker *next = &pool->workers[pool->threads];
        *next = (worker){.pool = pool, .index = pool->threads};
        problem = pthread_create(&next->thread, NULL, work, next);
        pool->threads += !problem;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem;
}

gpurun_status pool_create(uint32_t threads, thread_pool **made, gpurun_error *error)
{
    thread_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return plugin_no_host_memory(error);
    pool->threads = 1;
    atomic_init(&pool->resting, true);
    pool->shares = aligned_alloc(LINE_PAIR, threads * sizeof *pool->shares);
    pool->workers = calloc(threads, sizeof *pool->workers);
    if (!pool->shares || !pool->workers) {
        pool_destroy(pool);
        return plugin_no_host_memory(error);
    }
    memset(pool->shares, 0, threads * sizeof *pool->shares);
    int problem = start_workers(pool, threads);
    if (problem) {
        plugin_explain(error, "only %u of %u threads started: %s", pool->threads, threads,
                       strerror(problem));
        pool_destroy(pool);
        return GPURUN_FAILED;
    }
    *made = pool;
    return GPURUN_OK;
}

void pool_destroy(thread_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    for (uint32_t i = 1; i < pool->threads; i++)
        rouse(&pool->shares[i]);
    for (uint32_t i = 1; i < pool->threads; i++)
        pthread_join(pool->workers[i].thread, NULL);
    free(pool->workers);
    free(pool->shares);
    free(pool);
}
