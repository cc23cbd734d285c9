/* Preloaded, it lets a plugin take over its process's monotonic clock, which then moves only when
 * the plugin says so. Tests of timing logic thus don't depend on the machine's speed. */
#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT uint64_t stopped_clock_ns; /* 0: the real clock */

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
EXPORT int clock_gettime(clockid_t clock, struct timespec *now)
{
    static int (*real)(clockid_t, struct timespec *);
    if (clock == CLOCK_MONOTONIC && stopped_clock_ns) {
        *now = (struct timespec){(time_t)(stopped_clock_ns / 1000000000),
                                 (long)(stopped_clock_ns % 1000000000)};
        return 0;
    }
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    return real(clock, now);
}
