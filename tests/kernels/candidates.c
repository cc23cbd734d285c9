/* Runs the portable candidates on the backend that the argument names, at awkward sizes. Inputs are
 * small whole numbers, so that every sum is exact in any order and one lost term shows. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "catalog.h"
#include "suites/peak_loop.h"
#include "support/candidates.h"
#include "support/layers.h"
#include "support/operations.h"

#include <math.h>
#include <stdio.h>

#define GUARD ((size_t)1024) /* floats on each side of a result */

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

/* Inputs get no slack, so that a memory checker sees a read past one. */
static exercise exercise_of(op_problem problem)
{
    exercise task = {.problem = problem, .result = op_operand_count(problem.op) - 1};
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

static void check_candidate(const exercise *task, const candidate *plan)
{
    float *found = memory_zeroed(task->guarded.bytes, 1);
    SUCCEED(region_set(dev, (region){task->guarded, NULL}, POISON_BYTE, &why));
    SUCCEED(run_on_spans(dev, plan, task->spans, task->result + 1, &why));
    SUCCEED(device_download(dev, task->guarded, found, &why));

    const op_problem *problem = &task->problem;
    size_t count = op_operand_elements(problem, task->result);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(found[GUARD + i] - task->expected[i]) < 1e-6))
            fail_msg("%s (%s) at %jux%jux%ju: element %zu is %g, not %g", plan->name,
                     plan->program.steps[0].kernel->name, (uintmax_t)problem->m,
                     (uintmax_t)problem->n, (uintmax_t)problem->k, i, found[GUARD + i],
                     task->expected[i]);
    }
    for (size_t i = 0; i < GUARD; i++)
        assert_true(isnan(found[i]) && isnan(found[GUARD + count + i]));
    free(found);
}

typedef bool candidate_filter(const candidate *plan);

static bool in_the_trial(const candidate *plan)
{
    return !plan->reserve;
}

static bool any(const candidate *plan)
{
    (void)plan;
    return true;
}

static void check(device_traits traits, op_problem problem, candidate_filter *wanted)
{
    candidate_list list;
    SUCCEED(op_candidates(&traits, &problem, &list, &why));
    exercise task = exercise_of(problem);
    size_t checked = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (wanted(&list.items[i])) {
            check_candidate(&task, &list.items[i]);
            checked++;
        }
    }
    assert_true(checked > 0);
    exercise_free(&task);
    candidates_clear(&list);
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

UNIT_TEST(every_product_candidate_is_right_at_the_edges_of_its_tiles)
{
    const uint64_t sizes[][3] = {
        {1, 1, 1}, {2, 4, 64}, {131, 67, 149}, {67, 260, 73}, {5, 3, 2003}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_TILED; variant++)
            check(
                cramped(),
                (op_problem){&op_gemm, ELEMENT_F32, variant, sizes[i][0], sizes[i][1], sizes[i][2]},
                any);
    }
}

static bool is_balanced(const candidate *plan)
{
    return strstr(plan->name, "-balanced");
}

/* Four tiles on three units: the first launch leaves three of them to be finished. */
UNIT_TEST(a_product_is_right_with_its_last_wave_in_two_parts)
{
    device_traits traits = dev->traits;
    traits.is_gpu = true;
    traits.compute_units = 3;
    check(traits, (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 131, 260, 149}, is_balanced);
}

UNIT_TEST(every_matvec_candidate_is_right_for_any_row_length)
{
    const uint64_t sizes[][2] = {{1, 1}, {307, 4}, {131, 67}, {13, 1000}, {3, 9001}, {1, 70000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_NAIVE; variant++)
            check(cramped(),
                  (op_problem){&op_matvec, ELEMENT_F32, variant, sizes[i][0], 1, sizes[i][1]}, any);
    }
    check(cramped(), (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 7, 1, 5000}, any);
}

static void check_layer(const matvec_layer *layer, device_traits traits, candidate_filter *wanted)
{
    candidate_list list;
    SUCCEED(matvec_layer_candidates(&traits, layer, &list, &why));
    layer_task task = layer_task_of(layer, matvec_tile_rows(&traits));
    gpurun_span spans[MATVEC_OPERANDS];
    for (size_t i = 0; i < MATVEC_OPERANDS; i++) {
        SUCCEED(device_alloc(dev, task.bytes[i], GPURUN_MEMORY_DEVICE, &spans[i], NULL, &why));
        SUCCEED(device_upload(dev, spans[i], task.operands[i], &why));
    }
    float *y = memory_zeroed(task.bytes[MATVEC_Y], 1);
    size_t checked = 0;
    for (const candidate *plan = list.items; plan < list.items + list.count; plan++) {
        if (!wanted(plan))
            continue;
        SUCCEED(device_upload(dev, spans[MATVEC_Y], task.operands[MATVEC_Y], &why));
        SUCCEED(run_on_spans(dev, plan, spans, MATVEC_OPERANDS, &why));
        SUCCEED(device_download(dev, spans[MATVEC_Y], y, &why));
        long miss = layer_first_miss(&task, y);
        if (miss >= 0)
            fail_msg("%s (%s) at %jux%ju: element %ld is %.9g, not %.9g", plan->name,
                     plan->program.steps[0].kernel->name, (uintmax_t)layer->rows,
                     (uintmax_t)layer->columns, miss, y[miss], task.expected[miss]);
        checked++;
    }
    assert_true(checked > 0);
    free(y);
    for (size_t i = 0; i < MATVEC_OPERANDS; i++)
        device_free(dev, spans[i].buffer);
    layer_task_free(&task);
    candidates_clear(&list);
}

static bool is_largest_group(const candidate *plan)
{
    return plan->program.steps[0].kernel->group[0] == 512;
}

static bool is_smallest_group(const candidate *plan)
{
    return plan->program.steps[0].kernel->group[0] == 64;
}

/* Software drivers take a second to compile each kernel, so they get one of each type. */
UNIT_TEST(every_layer_candidate_is_right_for_every_type_and_option)
{
    bool all = dev->traits.is_gpu || getenv("GPURUN_TEST_ALL_KERNELS");
    for (const char *const *type = layer_types; *type; type++) {
        bool dots = element_named(*type)->format && text_has_word(dev->traits.features, "int_dot");
        matvec_layer layer;
        for (size_t i = 0; layer_to_try(*type, i, &layer); i++)
            check_layer(&layer, cramped(), all ? any : dots ? is_largest_group : is_smallest_group);
    }
}

UNIT_TEST(every_array_candidate_is_right_for_any_length)
{
    const uint64_t sizes[] = {1, 4, 4099, 70000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (const operation *const *op = array_ops; *op; op++)
            check(cramped(), op_on_arrays(*op, sizes[i]), any);
    }
    for (const operation *const *op = array_ops; *op; op++)
        check(dev->traits, op_on_arrays(*op, 70001), in_the_trial);
}

static void check_vendors_loop(uint64_t vendor_id, const element_type *type, const char *name)
{
    device_traits traits = cramped();
    traits.vendor_id = vendor_id;
    peak_loop loop;
    SUCCEED(peak_loop_create(&traits, type, 1, &loop, &why));
    assert_string_equal(loop.launch.row->name, name);
    peak_set_size(&traits, &loop.launch, 2, 5);
    program work = {0};
    program_buffer *seeds = program_add_buffer(&work, (program_buffer){.bytes = sizeof loop.seeds});
    program_buffer *sums =
        program_add_buffer(&work, (program_buffer){.bytes = peak_out_bytes(&loop.launch)});
    peak_add_step(&work, &loop.launch, arg_buffer(seeds), arg_buffer(sums));
    SUCCEED(program_load(dev, &work, NULL, &why) &&
            region_write(dev, seeds->region, loop.seeds, &why) && program_run(dev, &work, &why) &&
            peak_loop_check(dev, &loop, sums->region, &why));
    program_destroy(dev, &work);
}

UNIT_TEST(the_vendors_multiply_add_loops_reach_the_plain_ones_sums)
{
    check_vendors_loop(VENDOR_ID_AMD, ELEMENT_F32, "peak_f32_paired");
    if (text_has_word(dev->traits.formats, "glsl") && text_has_word(dev->traits.features, "f16"))
        check_vendors_loop(VENDOR_ID_NVIDIA, ELEMENT_F16, "peak_f16_words");
}

/* lavapipe ends a thread's loops after 65,535 iterations, and has 65,535 groups an axis. */
UNIT_TEST(the_longest_loops_and_rows_of_groups_are_not_cut_short)
{
    const op_problem problems[] = {
        {&op_gemm, ELEMENT_F32, VARIANT_NAIVE, 1, 1, 524007},
        {&op_gemm, ELEMENT_F32, VARIANT_TILED, 1, 1, 70001},
        {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 1, 2, 1100001},
        {&op_matvec, ELEMENT_F32, VARIANT_NAIVE, 1, 1, 524007},
        {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 70000, 1, 1},
        {&op_gemm, ELEMENT_F32, VARIANT_NAIVE, 1, 1048583, 1},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        check(dev->traits, problems[i], in_the_trial);
}

extern const char version_2_source[];

UNIT_TEST(the_words_of_the_dialects_second_version_are_right)
{
    enum { GROUP = 64, THREADS = 3 * GROUP };
    uint32_t given[THREADS][4], made[THREADS][8], totals[5] = {0, UINT32_MAX, 0, 5, 0};
    uint32_t expected_totals[5] = {0, UINT32_MAX, 0, 9, 1};
    for (uint32_t i = 0; i < THREADS; i++) {
        memcpy(given[i], &(uint64_t){random_bits(1, i)}, 8);
        memcpy(&given[i][2], &(float){(float)i}, 4);
        given[i][3] = (uint32_t)random_bits(2, i) & (i % 3 ? 0xbfffbfff : 0x83ff83ff);
        expected_totals[0] += given[i][0];
        expected_totals[1] = (uint32_t)size_min(expected_totals[1], given[i][0]);
        expected_totals[2] = (uint32_t)size_max(expected_totals[2], given[i][0]);
    }
    void *const arrays[] = {given, made, totals};
    const size_t bytes[] = {sizeof given, sizeof made, sizeof totals};
    gpurun_span spans[3];
    for (size_t i = 0; i < 3; i++) {
        SUCCEED(device_alloc(dev, bytes[i], GPURUN_MEMORY_DEVICE, &spans[i], NULL, &why));
        SUCCEED(device_upload(dev, spans[i], arrays[i], &why));
    }
    const gpurun_kernel_desc source = {.format = "portable",
                                       .code = version_2_source,
                                       .code_bytes = strlen(version_2_source),
                                       .entry = "version_2",
                                       .group = {GROUP, 1, 1}};
    candidate plan = {0};
    program_add_step(&plan.program,
                     (program_step){.source = &source,
                                    .groups = {THREADS / GROUP},
                                    STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2))});
    SUCCEED(run_on_spans(dev, &plan, spans, 3, &why));
    program_clear(&plan.program);
    for (size_t i = 0; i < 3; i++) {
        SUCCEED(device_download(dev, spans[i], arrays[i], &why));
        device_free(dev, spans[i].buffer);
    }

    assert_memory_equal(totals, expected_totals, sizeof totals);
    for (uint32_t i = 0; i < THREADS; i++) {
        int8_t left[4], right[4];
        memcpy(left, &given[i][0], 4);
        memcpy(right, &given[i][1], 4);
        int dot = left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3];
        uint32_t expected[7] = {(uint8_t)left[i % 4], (uint32_t)left[i % 4],
                                (uint32_t)(dot - 7), [5] = half_from_float((float)i) | 0xb8000000};
        memcpy(&expected[3], &(float){2 * (float)i}, 4);
        memcpy(&expected[4], &(float){half_to_float((uint16_t)(given[i][3] >> i % 2 * 16))}, 4);
        uint32_t width = made[i][7] >> 8 & 255, lanes_below = 0;
        for (uint32_t other = i / GROUP * GROUP; other < (i / GROUP + 1) * GROUP; other++) {
            bool together = made[other][7] >> 16 == made[i][7] >> 16;
            expected[6] += together ? other : 0;
            lanes_below += together && (made[other][7] & 255) < (made[i][7] & 255);
        }
        for (size_t word = 0; word < COUNT_OF(expected); word++)
            assert_int_equal(made[i][word], expected[word]);
        assert_true((made[i][7] & 255) == lanes_below && lanes_below < width);
        assert_true(width > 1 || !text_has_word(dev->traits.features, "subgroup_sum"));
    }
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

/* kernels.candidates BACKEND [PATTERN]: the pattern picks tests, for tools that make them slow. */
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
        cmocka_unit_test(every_product_candidate_is_right_at_the_edges_of_its_tiles),
        cmocka_unit_test(a_product_is_right_with_its_last_wave_in_two_parts),
        cmocka_unit_test(every_matvec_candidate_is_right_for_any_row_length),
        cmocka_unit_test(every_layer_candidate_is_right_for_every_type_and_option),
        cmocka_unit_test(every_array_candidate_is_right_for_any_length),
        cmocka_unit_test(the_vendors_multiply_add_loops_reach_the_plain_ones_sums),
        cmocka_unit_test(the_longest_loops_and_rows_of_groups_are_not_cut_short),
        cmocka_unit_test(the_words_of_the_dialects_second_version_are_right),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failed;
}
