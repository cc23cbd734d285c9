/* A whole suite: its keys, its work, its check, and how reports show it. */
#include "base/random.h"
#include "base/sizes.h"
#include "planning.h"
#include "report/view.h"
#include "runner/experiment.h"
#include "runner/suite.h"

static const key_spec keys[] = {
    {"size", KEY_COUNT, .max = 16 * MIB, .fallback = "1Ki..1Mi*32", .help = "floats in the array"},
    {0},
};

static work_count work(const json_t *params)
{
    return (work_count){.ops = 1, .bytes = 2.0 * sizeof(float) * json_get_real(params, "size")};
}

/* What the output should come to. */
static void fill_reversed(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    uint64_t last = buffer->bytes / sizeof(float) - 1;
    for (size_t i = 0; i < count; i++)
        fill_random(buffer, last - first - i, 1, (float *)out + i);
}

static bool verify(experiment *exp, fault *why)
{
    return buffer_check(exp->device, exp->program.buffers[1], why);
}

static bool prepare(experiment *exp, fault *why)
{
    uint64_t count = json_get_count(exp->params, "size");
    program_buffer array = {"forward", ELEMENT_F32, count * sizeof(float), .fill = fill_random,
                            .stream = random_stream(exp->seed, 0)};
    const program_buffer *forward = program_add_buffer(&exp->program, array);
    array.name = "backward";
    array.fill = fill_reversed;
    array.output = true;
    const program_buffer *backward = program_add_buffer(&exp->program, array);

    const kernel_row *kernel = catalog_find("reverse");
    program_step launch = {
        .kernel = kernel,
        .groups = {size_div_up(count, kernel->group[0])},
        STEP_ARGS(arg_buffer(forward), arg_buffer(backward), arg_word(count)),
    };
    program_add_step(&exp->program, launch);
    exp->verify = verify;
    return program_fits(&exp->device->traits, &exp->program, why);
}

static const suite_view view = {
    .columns =
        (const view_column[]){{"time", .what = SHOW_TIME}, {"GB/s", .what = SHOW_BANDWIDTH}, {0}},
    .plots =
        (const view_plot[]){{"Reverse", "Higher is better.", "size", .what = SHOW_BANDWIDTH}, {0}},
    .scores = (const view_score[]){{"Reversing an array", .what = SHOW_BANDWIDTH}, {0}},
};

const suite suite_reverse = {
    .name = "reverse",
    .summary = "an array, back to front",
    .details = "One unit of work reverses `size` floats. Every byte of the result is checked.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .prepare = prepare,
};
