/* check_candidates ISA: runs every candidate of awkward problems on one instruction set's kernels.
 * It needs only the C library, so that it can be cross-compiled. Inputs are small whole numbers,
 * which make any order of summing exact, and all memory ends at a page that faults. */
#include "base/sizes.h"
#include "cpu/processor.h"
#include "catalog.h"
#include "native_run.h"
#include "support/layers.h"
#include "support/operations.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

static void compare(const op_problem *problem, const candidate *plan, const float *result,
                    const double *expected, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (fabs(result[i] - expected[i]) < 1e-6)
            continue;
        fprintf(stderr, "%s %s at %" PRIu64 "x%" PRIu64 "x%" PRIu64 ": [%zu] is %g, not %g\n",
                plan->program.steps[0].kernel->name, plan->name, problem->m, problem->n, problem->k,
                i, result[i], expected[i]);
        exit(1);
    }
    require(isnan(result[-1]), "nothing is written before the result");
}

static void check(op_problem problem, uint64_t planned_threads)
{
    size_t last = op_operand_count(problem.op) - 1, length = op_operand_elements(&problem, last);
    float *inputs[OP_MAX_OPERANDS];
    guarded operands[OP_MAX_OPERANDS] = {{0}};
    for (size_t i = 0; i < last; i++) {
        operands[i] = random_input(op_operand_elements(&problem, i));
        inputs[i] = operands[i].floats;
    }
    operands[last] = guard((length + 1) * sizeof(float), 1);
    operands[last].floats++;
    double *expected = calloc(length, sizeof *expected);
    require(expected, "calloc");
    for (size_t i = 0; i < length; i++)
        expected[i] = expected_at(&problem, inputs, i);

    candidate_list candidates = {0};
    problem.op->plan(&(device_traits){.formats = "native", .compute_units = planned_threads},
                     &problem, &candidates);
    require(candidates.count > 0, "every problem has a candidate");
    for (size_t i = 0; i < candidates.count; i++) {
        memset(operands[last].floats, 0xff, length * sizeof(float));
        run_candidate(&candidates.items[i], operands);
        compare(&problem, &candidates.items[i], operands[last].floats, expected, length);
    }
    candidates_clear(&candidates);
    free(expected);
    for (size_t i = 0; i <= last; i++)
        release(operands[i]);
}

static void check_gemm(void)
{
    /* Every shape of micro-kernel, whole and ragged. */
    for (uint64_t m = 1; m <= 8; m++)
        for (uint64_t n = 1; n <= 80; n += n % 8 == 1 ? 7 : 1)
            check((op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, m, n, n % 3 ? 37 : 2}, 1);
    /* Several blocks along each axis, a split K, tiles in pieces, and skinny ones. */
    static const uint64_t shapes[][4] = {{1, 1, 1, 4},      {67, 131, 37, 5},  {13, 270, 531, 1},
                                         {5, 7, 9001, 16},  {1, 2099, 70, 3},  {101, 3, 1100, 3},
                                         {211, 197, 1, 16}, {13, 65, 1031, 7}, {67, 250, 131, 2}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_TILED; variant++)
            check((op_problem){&op_gemm, ELEMENT_F32, variant, shapes[i][0], shapes[i][1],
                               shapes[i][2]},
                  shapes[i][3]);
}

static void check_matvec(void)
{
    static const uint64_t shapes[][2] = {{1, 1},    {4, 4},    {15, 16},   {13, 83},
                                         {1, 7001}, {7001, 1}, {1021, 20}, {263, 509}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (op_variant variant = VARIANT_TUNED; variant <= VARIANT_NAIVE; variant++)
            check((op_problem){&op_matvec, ELEMENT_F32, variant, shapes[i][0], 1, shapes[i][1]}, 5);
    /* Several rows to a vector. */
    for (uint64_t k = 1; k <= 9; k++)
        for (uint64_t m = 48; m <= 50; m++)
            check((op_problem){&op_matvec, ELEMENT_F32, VARIANT_TUNED, m, 1, k}, 1);
}

static void check_layer(const matvec_layer *layer)
{
    const device_traits traits = {.formats = "native", .compute_units = 3};
    layer_task task = layer_task_of(layer, matvec_tile_rows(&traits));
    guarded operands[MATVEC_OPERANDS];
    for (size_t i = 0; i < MATVEC_OPERANDS; i++)
        operands[i] = guard(task.bytes[i], 1);
    candidate_list candidates = {0};
    matvec_plan_layer(&traits, layer, &candidates);
    require(candidates.count > 0, "every layer has a candidate");
    for (candidate *plan = candidates.items; plan < candidates.items + candidates.count; plan++) {
        for (size_t i = 0; i < MATVEC_OPERANDS; i++)
            memcpy(operands[i].floats, task.operands[i], task.bytes[i]);
        run_candidate(plan, operands);
        long miss = layer_first_miss(&task, operands[MATVEC_Y].floats);
        if (miss >= 0)
            fprintf(stderr, "%s at %" PRIu64 "x%" PRIu64 ": [%ld] is %.9g, not %.9g\n", plan->name,
                    layer->rows, layer->columns, miss, operands[MATVEC_Y].floats[miss],
                    task.expected[miss]);
        require(miss < 0, layer->type->name);
    }
    candidates_clear(&candidates);
    for (size_t i = 0; i < MATVEC_OPERANDS; i++)
        release(operands[i]);
    layer_task_free(&task);
}

static void check_layers(void)
{
    matvec_layer layer;
    for (const char *const *type = layer_types; *type; type++)
        for (size_t i = 0; layer_to_try(*type, i, &layer); i++)
            check_layer(&layer);
}

static void check_streams(void)
{
    /* The last is long enough for stores that bypass the caches. */
    static const uint64_t lengths[] = {1, 15, 16, 83, 50021, 262147};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        for (const operation *const *op = array_ops; *op; op++)
            check(op_on_arrays(*op, lengths[i]), 3);
    launch(catalog_find("native_empty"), (const uint64_t[3]){1}, NULL, 0);
}

enum { SEED_LANES = 64, MAX_CHAINS = 32, TRIPS = 3, PEAK_A = -1, PEAK_B = 5, PEAK_C = 9 };

/* Floats this small are exact, so they behave as integers do. */
static uint32_t expected_peak(const kernel_row *row, const uint32_t *seeds, size_t lane)
{
    uint32_t chains = catalog_constant(row, "CHAINS"), steps = catalog_constant(row, "STEPS");
    uint32_t x[MAX_CHAINS] = {0}, sum = 0;
    for (size_t j = 0; j < chains; j++)
        x[j] = seeds[j * SEED_LANES + lane % SEED_LANES];
    for (uint32_t step = 1; step <= TRIPS * steps; step++)
        for (size_t j = 0; j < chains; j++)
            x[j] = strcmp(row->entry, "peak_i32") == 0
                       ? x[j] * x[(j + 1) % chains] + PEAK_B
                       : x[j] * (uint32_t)PEAK_A + (step % steps ? PEAK_B : PEAK_C);
    for (size_t j = 0; j < chains; j++)
        sum += x[j];
    return sum;
}

static void check_peak(const kernel_row *row)
{
    uint32_t seeds[MAX_CHAINS * SEED_LANES], out[2 * SEED_LANES] = {0};
    for (uint32_t i = 0; i < COUNT_OF(seeds); i++)
        seeds[i] = i * 37 % 101;
    int32_t values[] = {TRIPS, PEAK_A, PEAK_B, PEAK_C};
    void *args[] = {seeds, out, &values[0], &values[1], &values[2], &values[3]};
    launch(row, (const uint64_t[3]){COUNT_OF(out) / catalog_constant(row, "LANES")}, args, 0);
    for (size_t lane = 0; lane < COUNT_OF(out); lane++)
        require(out[lane] == expected_peak(row, seeds, lane), row->name);
}

/* Also fails if the problems above have come to miss a kernel. */
static void check_other_rows(cpu_isa isa)
{
    const kernel_row *row;
    for (size_t i = 0; (row = catalog_at(i)); i++) {
        bool needs_f16 = row->features && strstr(row->features, "f16");
        bool ours = strncmp(row->name, "native_", strlen("native_")) == 0;
        if (!ours || !kernel_of(row) || (needs_f16 && !processor_has_f16(isa)))
            continue;
        if (strncmp(row->entry, "peak_", strlen("peak_")) == 0)
            check_peak(row);
        require(strstr(kernels_run, row->name), row->name);
    }
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: check_candidates ISA");
    cpu_isa isa = ISA_AVX512;
    while (strcmp(argv[1], processor_isa_name(isa)) != 0)
        require(isa++ != ISA_SCALAR, "the instruction set is a known one");
    if (!processor_has(isa)) {
        printf("skipped: this processor has no %s\n", argv[1]);
        return SKIPPED;
    }
    snprintf(isa_format, sizeof isa_format, "native:%s", argv[1]);
    /* QEMU uses the host's arithmetic only once this flag is up; threads inherit it. */
    feraiseexcept(FE_INEXACT);
    char message[256] = "";
    require(!pool_create(THREADS, &pool, &(gpurun_error){message, sizeof message}), message);
    check_gemm();
    check_matvec();
    check_layers();
    check_streams();
    check_token();
    check_hierarchy();
    check_other_rows(isa);
    require(ran_pieces, "some tile was cut into pieces");
    pool_destroy(pool);
    printf("right on %s:%s\n", argv[1], kernels_run);
    return 0;
}
