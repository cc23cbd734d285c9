/* The split, on the CPU posing as a GPU whose clock gives each launch a known cost. */
#include "decode/fixture.h"

#include "attention/attention.h"

#include <math.h>

enum { EMPTY_NS = 1, ATTENTION_NS = 4, OTHER_NS = 8, LAYERS = 2, OTHERS = 4 * LAYERS + 2 };

typedef struct priced {
    const gpurun_batch *batch;
    int attentions, others, empties;
} priced;

static const gpurun_backend *cpu;
static const decoder *watched;
static priced batches[64], last_run;
static size_t batch_count, cold_runs, warm_runs;
static const char *flaw;

static priced price_of(const gpurun_batch *batch)
{
    for (size_t i = batch_count; i-- > 0;)
        if (batches[i].batch == batch)
            return batches[i];
    return (priced){0};
}

static bool attends(const gpurun_command *launch)
{
    for (size_t i = 0; launch->arg_count > ATTENTION_KEYS && i < LAYERS; i++)
        if (launch->args[ATTENTION_KEYS].span.buffer == watched->layers[i].keys->region.span.buffer)
            return true;
    return false;
}

static gpurun_status create(gpurun_device *on, const gpurun_batch_desc *desc, gpurun_batch **batch,
                            gpurun_error *error)
{
    if (text_equal(flaw, "no gate") && (desc->flags & GPURUN_BATCH_GATED))
        return GPURUN_UNSUPPORTED;
    gpurun_status status = cpu->batch_create(on, desc, batch, error);
    priced price = {.batch = *batch};
    for (uint32_t i = 0; i < desc->command_count; i++) {
        const gpurun_command *command = gpurun_command_at(desc->commands, i);
        if (command->kind == GPURUN_COMMAND_LAUNCH)
            ++*(!command->arg_count ? &price.empties
                : attends(command)  ? &price.attentions
                                    : &price.others);
    }
    assert_true(batch_count < COUNT_OF(batches));
    batches[batch_count++] = price;
    return status;
}

static gpurun_status dispatch(gpurun_device *on, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    priced now = price_of(batch);
    if (now.attentions && !now.others)
        ++*(last_run.attentions && last_run.others ? &cold_runs : &warm_runs);
    last_run = now;
    return cpu->dispatch(on, batch, wait, error);
}

static gpurun_status timestamps(gpurun_device *on, gpurun_batch *batch, gpurun_interval *interval,
                                gpurun_error *error)
{
    gpurun_status status = cpu->timestamps(on, batch, interval, error);
    priced of = price_of(batch);
    interval->nanoseconds =
        EMPTY_NS * of.empties + ATTENTION_NS * of.attentions + OTHER_NS * of.others;
    interval->nanoseconds *= !text_equal(flaw, "zero");
    interval->flags = text_equal(flaw, "starved") ? GPURUN_INTERVAL_STARVED : 0;
    return status;
}

static decoder *split_with(const char *given_flaw)
{
    decoder *run = load_decoder((setup){{LAYERS, 32, 32, 2, 1, 16, .vocabulary = 32}, "f32", 3});
    run_token(run);
    gpurun_backend posing = *(cpu = dev->backend);
    posing.batch_create = create;
    posing.dispatch = dispatch;
    posing.timestamps = timestamps;
    watched = run;
    flaw = given_flaw;
    batch_count = cold_runs = warm_runs = 0;
    dev->backend = &posing;
    dev->traits.is_gpu = !text_equal(flaw, "no GPU");
    bool done = decoder_measure_split(run, &why);
    dev->traits.is_gpu = false;
    dev->backend = cpu;
    assert_done(done);
    /* Only the first run on each clock, which is not counted, follows no whole token. */
    assert_true(cold_runs > 0 && warm_runs <= 2);
    return run;
}

static long nanoseconds(const decoder *run, const char *part)
{
    const json_t *metric = json_object_get(run->exp->row.metrics, part);
    return metric ? lround(1e3 * json_get_real(metric, "value")) : -1;
}

UNIT_TEST(a_gpu_is_split_on_its_own_clock)
{
    decoder *run = split_with(NULL);
    assert_int_equal(nanoseconds(run, "attention"), LAYERS * (ATTENTION_NS - EMPTY_NS));
    assert_int_equal(nanoseconds(run, "weights"), OTHERS * (OTHER_NS - EMPTY_NS));
    assert_null(row_note_text(&run->exp->row, "split_on_host"));
    destroy_decoder(run);
}

UNIT_TEST(without_a_sane_gated_clock_the_host_splits)
{
    static const char *const flaws[] = {"no GPU", "no gate", "zero", "starved"};
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        decoder *run = split_with(flaws[i]);
        assert_int_equal(nanoseconds(run, "weights"), -1);
        assert_true(nanoseconds(run, "launch_and_wait") > 0);
        assert_int_equal(row_note_text(&run->exp->row, "split_on_host") != NULL, i > 0);
        destroy_decoder(run);
    }
}

int main(void)
{
    if (!open_device("cpu"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_is_split_on_its_own_clock),
        cmocka_unit_test(without_a_sane_gated_clock_the_host_splits),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failed;
}
