/* Untimed launches that bring out the faults which one checked launch would hide. */
#include "suites/kernel/user_kernel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/child.h"

#include <inttypes.h>

/* Launches are repeated while either pair of limits allows. */
#define MANY_LAUNCHES 256
#define MANY_LAUNCHES_S 0.05
#define SOME_LAUNCHES 32
#define SOME_LAUNCHES_S 0.5

/* A scratch `out` buffer keeps what it has, as it does between timed launches. */
static bool launch_afresh(experiment *exp, const program *launch, fault *why)
{
    const user_kernel *user = exp->state;
    child_renew_timeout();
    for (size_t i = 0; i < user->buffer_count; i++) {
        const argument *arg = user->buffers[i].arg;
        bool restored = arg->role == ROLE_INOUT || (arg->role == ROLE_OUT && !arg->unchecked);
        if (restored && !user_buffer_restore(exp, &user->buffers[i], why))
            return false;
    }
    child_renew_timeout();
    bool ran = program_run(exp->device, launch, why);
    child_renew_timeout();
    return ran;
}

static bool is_mismatch(const fault *why)
{
    return text_equal(why->code, "mismatch");
}

/* A second build of the kernel, which is never timed, counts the threads that were not cut short.
 * Where the plugin can't make one, the supervisor is told. */
static bool try_loop_limit(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    uint64_t limit = exp->device->traits.max_loop_iterations;
    if (limit == UINT64_MAX)
        return true;
    gpurun_kernel_desc *counting = memory_zeroed(user->launch.step_count, sizeof *counting);
    program counted = {0};
    const program_buffer *word =
        program_add_buffer(&counted, (program_buffer){"the count", .bytes = 4});
    uint32_t threads = 0; /* it wraps as the count does */
    for (size_t i = 0; i < user->launch.step_count; i++) {
        counting[i] = user->steps[i].desc;
        counting[i].flags |= GPURUN_KERNEL_COUNT_FINISHED;
        counting[i].parameters = NULL;
        program_step *step = program_add_step(&counted, exp->program.steps[i]);
        step->source = &counting[i];
        program_add_arg(step, arg_buffer(word));
        uint32_t own = 1;
        for (int axis = 0; axis < 3; axis++)
            own *= (uint32_t)step->groups[axis] * counting[i].group[axis];
        threads += own;
    }

    uint32_t finished = threads;
    bool ran = true;
    child_renew_timeout();
    if (program_compile(exp->device, &counted, NULL, why)) {
        json_set_text(exp->row.chosen, "loops", "counted");
        ran = program_load(exp->device, &counted, NULL, why) &&
              region_set(exp->device, word->region, 0, why) && launch_afresh(exp, &counted, why) &&
              region_read(exp->device, word->region, &finished, why) &&
              program_check_guards(exp->device, &counted, why);
    }
    program_destroy(exp->device, &counted);
    free(counting);
    return ran && (finished == threads ||
                   fault_skip(why, "device_limit",
                              "the driver cut the kernel short: it ends a thread's loops after "
                              "%" PRIu64 " iterations in all",
                              limit));
}

static bool try_repeats(experiment *exp, fault *why)
{
    double start = clock_seconds();
    for (unsigned done = 1;; done++) {
        double spent = clock_seconds() - start;
        if (!(done < MANY_LAUNCHES && spent < MANY_LAUNCHES_S) &&
            !(done < SOME_LAUNCHES && spent < SOME_LAUNCHES_S))
            return kernel_check_untouched(exp, why);
        if (!launch_afresh(exp, &exp->program, why))
            return false;
        if (!kernel_check_outputs(exp, why))
            return is_mismatch(why) &&
                   fault_wrong(why, "mismatch",
                               "%s, in launch %u on the same input: a race, unless the output may "
                               "vary and should be expect.NAME = any",
                               why->text, done + 1);
    }
}

/* Whether there is any such buffer. */
static bool zero_integer_outputs(const user_kernel *user, bool zeroed)
{
    bool any = false;
    for (size_t i = 0; i < user->buffer_count; i++) {
        const argument *arg = user->buffers[i].arg;
        if (arg->role == ROLE_OUT && arg->type->kind != 'f' && !arg->unchecked) {
            user->buffers[i].zeroed = zeroed;
            any = true;
        }
    }
    return any;
}

/* The poison is a possible integer, but an element that is written comes out the same from zeros.
 */
static bool try_other_poison(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    bool right = !zero_integer_outputs(user, true) ||
                 (launch_afresh(exp, &exp->program, why) && kernel_check_outputs(exp, why));
    zero_integer_outputs(user, false);
    return right;
}

/* Each buffer's margins take each fill in turn, out of step with its neighbours', since a stray
 * `y[n] = max(y[n], x[n])` would hide among equals. */
static bool try_margins(experiment *exp, fault *why)
{
    const user_kernel *user = exp->state;
    for (size_t turn = 0; turn < MARGIN_FILLS; turn++) {
        for (size_t i = 0; i < user->buffer_count; i++) {
            size_t stride = 1 + i / MARGIN_FILLS % (MARGIN_FILLS - 1);
            unsigned fill = (unsigned)((turn * stride + i) % MARGIN_FILLS);
            if (!user_buffer_fill_margins(exp, &user->buffers[i], fill, why))
                return false;
        }
        if (!launch_afresh(exp, &exp->program, why) || !kernel_check_untouched(exp, why))
            return false;
        if (!kernel_check_outputs(exp, why))
            return is_mismatch(why) &&
                   fault_wrong(why, "mismatch",
                               "%s, once the values around the buffers had changed: a read out of "
                               "bounds, or a race",
                               why->text);
    }
    for (size_t i = 0; i < user->buffer_count; i++)
        if (!user_buffer_fill_margins(exp, &user->buffers[i], MARGIN_NOISE, why))
            return false;
    return true;
}

bool kernel_check_first_launch(experiment *exp, fault *why)
{
    /* Before any second launch, which might undo a stray write. The limit comes before the
     * outputs, since an answer that the driver cut short is no fault of the kernel's. */
    return kernel_check_untouched(exp, why) && try_loop_limit(exp, why) &&
           kernel_check_outputs(exp, why);
}

bool kernel_try_launches(experiment *exp, fault *why)
{
    return kernel_check_first_launch(exp, why) && try_repeats(exp, why) &&
           try_other_poison(exp, why) && try_margins(exp, why);
}
