/* Runs the portable recipes on the backend that the argument names, at awkward sizes. Inputs are
 * small whole numbers, so that every sum is exact in any order and one lost term shows. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ops/op.h"

#include <math.h>
#include <stdio.h>

#define GUARD ((size_t)1024) /* floats on each side of a result */
#define POISON 0x7fc00000U

static device *dev;

typedef struct exercise {
    op_problem problem;
    size_t result; /* the operand's index */
    float *inputs[OP_MAX_OPERANDS];
    gpurun_span spans[OP_MAX_OPERANDS];
    gpurun_span guarded;
    double *expected;
} exercise;

#define SUCCEED(call)                                                                              \
    do {                                                                                           \
        fault why;                                                                                 \
        if (!(call))                                                                               \
            fail_msg("%s", why.text);                                                              \
    } while (0)

static double dot(const float *a, const float *b, uint64_t b_stride, uint64_t count)
{
    double sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i * b_stride];
    return sum;
}

static double expected_at(const op_problem *p, float *const *in, uint64_t i)
{
    switch (p->kind) {
    case OP_GEMM:
        return dot(in[0] + i / p->n * p->k, in[1] + i % p->n, p->n, p->k);
    case OP_MATVEC:
        return dot(in[0] + i * p->k, in[1], 1, p->k) + in[2][i];
    case OP_DOT:
        return dot(in[0], in[1], 1, p->n);
    case OP_SCALE:
        return (double)OP_SCALAR * in[0][i];
    case OP_ADD:
        return in[0][i] + in[1][i];
    case OP_TRIAD:
        return in[0][i] + (double)OP_SCALAR * in[1][i];
    default:
        return in[0][i];
    }
}

/* Inputs get no slack, so that a memory checker sees a read past one. */
static exercise exercise_of(op_problem problem)
{
    exercise task = {.problem = problem, .result = op_operand_count(problem.kind) - 1};
    for (size_t i = 0; i < task.result; i++) {
        uint64_t count = op_operand_elements(&problem, i);
        uint64_t stream = random_stream(1, i);
        task.inputs[i] = memory_zeroed(count, sizeof(float));
        for (uint64_t j = 0; j < count; j++)
            task.inputs[i][j] = (float)(random_bits(stream, j) % 4) * 2 - 3;
        SUCCEED(device_alloc(dev, count * 4, GPURUN_MEMORY_DEVICE, &task.spans[i], NULL, &why));
        SUCCEED(device_upload(dev, task.spans[i], task.inputs[i], &why));
    }
    uint64_t count = op_operand_elements(&problem, task.result);
    SUCCEED(device_alloc(dev, (count + 2 * GUARD) * 4, GPURUN_MEMORY_DEVICE, &task.guarded, NULL,
                         &why));
    task.spans[task.result] = span_part(task.guarded, GUARD * 4, count * 4);
    task.expected = memory_zeroed(count, sizeof(double));
    for (uint64_t i = 0; i < count; i++)
        task.expected[i] = expected_at(&problem, task.inputs, i);
    return task;
}

static void exercise_free(exercise *task)
{
    for (size_t i = 0; i < task->result; i++) {
        free(task->inputs[i]);
        device_free(dev, task->spans[i].buffer);
    }
    device_free(dev, task->guarded.buffer);
    free(task->expected);
}

static void check_recipe(const exercise *task, const recipe *plan)
{
    op *made = NULL;
    command_list commands = {0};
    float *found = memory_zeroed(task->guarded.bytes, 1);
    SUCCEED(op_from_recipe(dev, &task->problem, plan, &made, &why));
    commands_fill(&commands, task->guarded, POISON);
    SUCCEED(op_record(made, task->spans, &commands, &why));
    SUCCEED(device_run(dev, &commands, &why));
    SUCCEED(device_download(dev, task->guarded, found, &why));
    commands_clear(&commands);
    op_destroy(made);

    const op_problem *problem = &task->problem;
    size_t count = op_operand_elements(problem, task->result);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(found[GUARD + i] - task->expected[i]) < 1e-6))
            fail_msg("%s (%s) at %jux%jux%ju: element %zu is %g, not %g", plan->name,
                     plan->steps[0].kernel->name, (uintmax_t)problem->m, (uintmax_t)problem->n,
                     (uintmax_t)problem->k, i, found[GUARD + i], task->expected[i]);
    }
    for (size_t i = 0; i < GUARD; i++)
        assert_true(isnan(found[i]) && isnan(found[GUARD + count + i]));
    free(found);
}

typedef bool recipe_filter(const recipe *plan);

static bool in_the_trial(const recipe *plan)
{
    return !plan->reserve;
}

static bool any(const recipe *plan)
{
    (void)plan;
    return true;
}

static void check(device_traits traits, op_problem problem, recipe_filter *wanted)
{
    recipe_list list;
    SUCCEED(op_recipes(&traits, &problem, &list, &why));
    exercise task = exercise_of(problem);
    size_t checked = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (wanted(&list.items[i])) {
            check_recipe(&task, &list.items[i]);
            checked++;
        }
    }
    assert_true(checked > 0);
    exercise_free(&task);
    free(list.items);
}

/* The device as a GPU with three groups an axis, so that small problems split and fold. */
static device_traits cramped(void)
{
    device_traits traits = dev->traits;
    traits.is_gpu = true;
    traits.compute_units = 10;
    traits.max_groups[0] = 3;
    return traits;
}

UNIT_TEST(every_product_recipe_is_right_at_the_edges_of_its_tiles)
{
    const uint64_t sizes[][3] = {
        {1, 1, 1}, {2, 4, 64}, {131, 67, 149}, {67, 260, 73}, {5, 3, 2003}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_TILED; variant++)
            check(cramped(), (op_problem){OP_GEMM, variant, sizes[i][0], sizes[i][1], sizes[i][2]},
                  any);
    }
}

UNIT_TEST(every_matvec_recipe_is_right_for_any_row_length)
{
    const uint64_t sizes[][2] = {{1, 1}, {307, 4}, {131, 67}, {13, 1000}, {3, 9001}, {1, 70000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_NAIVE; variant++)
            check(cramped(), (op_problem){OP_MATVEC, variant, sizes[i][0], 1, sizes[i][1]}, any);
    }
    check(cramped(), (op_problem){OP_GEMM, VARIANT_TUNED, 7, 1, 5000}, any);
}

UNIT_TEST(every_array_recipe_is_right_for_any_length)
{
    const uint64_t sizes[] = {1, 4, 4099, 70000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (op_kind kind = OP_COPY; kind <= OP_DOT; kind++)
            check(cramped(), (op_problem){kind, VARIANT_TUNED, 1, sizes[i], 1}, any);
    }
}

/* lavapipe ends a thread's loops after 65,535 iterations, and has 65,535 groups an axis. */
UNIT_TEST(the_longest_loops_and_rows_of_groups_are_not_cut_short)
{
    const op_problem problems[] = {
        {OP_GEMM, VARIANT_NAIVE, 1, 1, 524007},  {OP_GEMM, VARIANT_TILED, 1, 1, 70001},
        {OP_GEMM, VARIANT_TUNED, 1, 2, 1100001}, {OP_MATVEC, VARIANT_NAIVE, 1, 1, 524007},
        {OP_MATVEC, VARIANT_TUNED, 70000, 1, 1}, {OP_GEMM, VARIANT_NAIVE, 1, 1048583, 1},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        check(dev->traits, problems[i], in_the_trial);
}

static bool open_device(const char *name, fault *why)
{
    char *path = text_format("%s/libgpurun-%s.so", getenv("GPURUN_BUILD"), name);
    const gpurun_backend *backend = NULL;
    json_t *devices = NULL;
    bool opened = plugin_load(path, &backend, why) && plugin_enumerate(backend, &devices, why);
    size_t best = 0;
    for (size_t i = 0; i < json_array_size(devices); i++) {
        if (json_text_is(json_array_get(devices, i), "kind", "gpu"))
            best = i;
    }
    opened = opened &&
             device_open(backend, (uint32_t)best, json_array_get(devices, best), NULL, &dev, why);
    json_decref(devices);
    free(path);
    return opened;
}

/* kernels.recipes BACKEND [PATTERN]: the pattern picks tests, for tools that make them slow. */
int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        return 2;
    cmocka_set_test_filter(argv[2]);
    fault why;
    if (!open_device(argv[1], &why)) {
        printf("no %s device: %s\n", argv[1], why.text);
        const char *required = getenv("GPURUN_TEST_REQUIRE");
        return required && strstr(required, argv[1]) ? 1 : UNIT_SKIPPED;
    }
    printf("on %s\n", device_property(dev, "name"));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_product_recipe_is_right_at_the_edges_of_its_tiles),
        cmocka_unit_test(every_matvec_recipe_is_right_for_any_row_length),
        cmocka_unit_test(every_array_recipe_is_right_for_any_length),
        cmocka_unit_test(the_longest_loops_and_rows_of_groups_are_not_cut_short),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failed;
}
