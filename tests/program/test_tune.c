/* The trial, on a stand-in GPU whose kernels have set times and spills. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "program/executor.h"
#include "program/tune.h"

#include <stdio.h>
#include <unistd.h>

/* A kernel's image, and its handle. */
typedef struct scripted {
    char letter;
    unsigned milliseconds; /* 0: it doesn't compile */
    uint32_t spills;
    bool reserve;
} scripted;

static const scripted *running;
static char order[8]; /* of the kernels' first runs */

#define UNUSED __attribute__((unused))

static gpurun_status open_device(UNUSED const gpurun_device_desc *desc,
                                 UNUSED const gpurun_properties *changes,
                                 UNUSED gpurun_device **dev, UNUSED gpurun_error *error)
{
    return GPURUN_OK;
}

static void close_device(UNUSED gpurun_device *dev)
{
}

static gpurun_status create(UNUSED gpurun_device *dev, const gpurun_kernel_desc *desc,
                            gpurun_kernel **kernel, UNUSED gpurun_error *error)
{
    *kernel = (gpurun_kernel *)desc->code;
    return ((const scripted *)desc->code)->milliseconds ? GPURUN_OK : GPURUN_UNSUPPORTED;
}

static gpurun_status describe(UNUSED gpurun_device *dev, gpurun_kernel *kernel,
                              gpurun_kernel_info *info, UNUSED gpurun_error *error)
{
    info->spills = ((const scripted *)kernel)->spills;
    return GPURUN_OK;
}

static void destroy(UNUSED gpurun_device *dev, UNUSED gpurun_kernel *kernel)
{
}

static gpurun_status batch_create(UNUSED gpurun_device *dev, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, UNUSED gpurun_error *error)
{
    *batch = (gpurun_batch *)desc->commands->kernel;
    return GPURUN_OK;
}

static void batch_destroy(UNUSED gpurun_device *dev, UNUSED gpurun_batch *batch)
{
}

static gpurun_status dispatch(UNUSED gpurun_device *dev, gpurun_batch *batch, UNUSED uint32_t wait,
                              UNUSED gpurun_error *error)
{
    running = (const scripted *)batch;
    if (!strchr(order, running->letter))
        order[strlen(order)] = running->letter;
    return GPURUN_OK;
}

static gpurun_status wait_for(UNUSED gpurun_device *dev, UNUSED uint32_t wait,
                              UNUSED gpurun_error *error)
{
    usleep(1000 * running->milliseconds);
    return GPURUN_OK;
}

static gpurun_status timestamps(UNUSED gpurun_device *dev, UNUSED gpurun_batch *batch,
                                gpurun_interval *interval, UNUSED gpurun_error *error)
{
    interval->nanoseconds = 1e6 * running->milliseconds;
    return GPURUN_OK;
}

static const gpurun_backend backend = {
    .size = sizeof backend,
    .open = open_device,
    .close = close_device,
    .kernel_create = create,
    .kernel_info = describe,
    .kernel_destroy = destroy,
    .batch_create = batch_create,
    .batch_destroy = batch_destroy,
    .dispatch = dispatch,
    .sync = wait_for,
    .timestamps = timestamps,
};

/* Each letter of `plan` is a candidate with that kernel. Gives the winner's. */
static char winner(const scripted *kernels, const char *plan, const char *watchdog_ms)
{
    static const uint64_t bytes = sizeof(scripted);
    json_t *properties = json_pack("{ssssssss}", "kind", "gpu", "formats", "scripted",
                                   "timer_sources", "marker", "watchdog_ms", watchdog_ms);
    device *dev = NULL;
    fault why;
    assert_true(device_open(&backend, 0, properties, NULL, &dev, &why));
    kernel_image images[4][2] = {0};
    kernel_row rows[4];
    candidate_list list = {0};
    for (size_t i = 0; plan[i]; i++) {
        const size_t which = (size_t)(plan[i] - 'a');
        images[which][0] = (kernel_image){"scripted", &kernels[which], &bytes};
        rows[which] = (kernel_row){"kernel", "kernel", {1, 1, 1}, .images = images[which]};
        candidate *added = candidates_add(&list, "%c%zu", plan[i], i);
        added->reserve = kernels[which].reserve;
        program_add_step(&added->program, (program_step){.kernel = &rows[which]});
    }
    memset(order, 0, sizeof order);
    const candidate *best = tune(dev, &list, (tuning){0}, &why);
    assert_non_null(best);
    const char letter = best->name[0];
    candidates_clear(&list);
    device_close(dev);
    json_decref(properties);
    return letter;
}

UNIT_TEST(a_first_kernel_that_spends_the_budget_still_meets_another)
{
    assert_int_equal(winner((const scripted[]){{'a', 510}, {'b', 20}}, "aab", "0"), 'b');
}

UNIT_TEST(kernels_that_spill_go_last_and_may_still_win)
{
    const scripted kernels[] = {{'a', 40, 1300}, {'b', 10, 200}, {'c', 30, 4}, {'d', 30}};
    assert_int_equal(winner(kernels, "abcd", "0"), 'b');
    assert_string_equal(order, "cdba");
}

UNIT_TEST(a_kernel_that_spills_is_not_tried_where_it_could_meet_the_watchdog)
{
    assert_int_equal(winner((const scripted[]){{'a', 900, 1300}, {'b', 30}}, "ab", "500"), 'b');
    assert_string_equal(order, "b");
}

UNIT_TEST(the_reserves_race_when_the_driver_refuses_all_others)
{
    const scripted kernels[] = {{'a'}, {'b', 40, .reserve = true}, {'c', 10, .reserve = true}};
    assert_int_equal(winner(kernels, "abc", "0"), 'c');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_kernel_that_spends_the_budget_still_meets_another),
        cmocka_unit_test(kernels_that_spill_go_last_and_may_still_win),
        cmocka_unit_test(a_kernel_that_spills_is_not_tried_where_it_could_meet_the_watchdog),
        cmocka_unit_test(the_reserves_race_when_the_driver_refuses_all_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
