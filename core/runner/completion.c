/* A marker is a download of one word, queued behind a unit of work that has been waited for. It
 * must arrive by the end of its own wait, and take no longer than on an idle device. */
#include "runner/completion.h"

#include "base/text.h"

#define TRIES 8 /* a busy host delays some markers, but unfinished work delays every one */
#define IDLE_FACTOR 3
#define JITTER_NS 2e5

/* Not on the stack: a download that is late still writes to it. */
static uint64_t landing;

static bool run_marker(experiment *exp, const stopwatch *marker, double *ns, fault *why)
{
    landing = 0;
    sample times;
    if (!stopwatch_run(exp->device, marker, exp->wait, &times, why))
        return false;
    *ns = times.host_ns;
    return landing != 0 ||
           fault_fail(why, "early_wait", "the driver's wait returned before its work had run");
}

static bool check_with(experiment *exp, sampler *taker, const stopwatch *marker, fault *why)
{
    double behind_ns = 0;
    for (int i = 0; i < TRIES; i++) {
        double unit_s, idle_ns;
        if (!sampler_run_once(taker, &unit_s, why) || !run_marker(exp, marker, &behind_ns, why) ||
            !run_marker(exp, marker, &idle_ns, why))
            return false;
        if (behind_ns < unit_s * 1e9 || behind_ns < IDLE_FACTOR * idle_ns + JITTER_NS)
            return true;
    }
    return fault_fail(why, "early_wait", "the work went on for %s after the driver's wait returned",
                      text_seconds(behind_ns * 1e-9).text);
}

/* No buffer if the program has none in device memory. */
static gpurun_span guard_word(const program *prog)
{
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (!prog->buffers[i]->region.host && !prog->buffers[i]->unguarded)
            return buffer_guard_word(prog->buffers[i]);
    return (gpurun_span){0};
}

bool completion_check(experiment *exp, sampler *taker, fault *why)
{
    gpurun_span word = guard_word(&exp->program);
    if (!word.buffer)
        return true;
    stopwatch marker = {0};
    commands_download(&marker.commands, word, &landing);
    bool complete = stopwatch_ready(exp->device, &marker, (batch_options){0}, why) &&
                    check_with(exp, taker, &marker, why);
    stopwatch_clear(exp->device, &marker);
    return complete;
}
