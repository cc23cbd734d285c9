#include "base/memory.h"
#include "base/random.h"
#include "program/blocks.h"
#include "suites/reference.h"

#include "support/operations.h"
#include "support/unit.h"

#include <math.h>

/* Seeded inputs, and the result as a plain float loop gives it: the least accurate order. */
typedef struct worked {
    op_problem problem;
    float *arrays[OP_MAX_OPERANDS];
    float *result;
} worked;

static float element(const worked *done, uint64_t index)
{
    const op_problem *problem = &done->problem;
    const float *a = done->arrays[0];
    const float *b = done->arrays[1];
    const operation *op = problem->op;
    if (op != &op_gemm && op != &op_matvec && op != &op_dot)
        return (float)expected_at(problem, done->arrays, index);
    uint64_t n = op == &op_dot ? 1 : problem->n, k = op == &op_dot ? problem->n : problem->k;
    float sum = op == &op_matvec ? done->arrays[2][index] : 0;
    for (uint64_t p = 0; p < k; p++)
        sum += a[index / n * k + p] * b[p * n + index % n];
    return sum;
}

static worked work_out(op_problem problem, uint64_t seed)
{
    worked done = {problem, {0}, NULL};
    size_t last = op_operand_count(problem.op) - 1;
    for (size_t i = 0; i < OP_MAX_OPERANDS; i++) {
        uint64_t count = i <= last ? op_operand_elements(&problem, i) : 1;
        done.arrays[i] = memory_zeroed(count, sizeof(float));
        random_floats(random_stream(seed, i), 0, count, done.arrays[i]);
    }
    done.result = done.arrays[last];
    for (uint64_t i = 0; i < op_operand_elements(&problem, last); i++)
        done.result[i] = element(&done, i);
    return done;
}

static bool passes(const worked *done, uint64_t seed)
{
    float_source sources[OP_MAX_OPERANDS];
    for (size_t i = 0; i < OP_MAX_OPERANDS; i++)
        sources[i] = (float_source){.held.host = done->arrays[i]};
    fault why = {0};
    bool right = reference_check(&done->problem, sources, seed, &why);
    assert_int_equal(why.outcome, right ? OUTCOME_OK : OUTCOME_WRONG);
    return right;
}

static void discard(worked *done)
{
    for (size_t i = 0; i < OP_MAX_OPERANDS; i++)
        free(done->arrays[i]);
}

static const op_problem problems[] = {
    {&op_gemm, ELEMENT_F32, 0, 1, 1, 1},      {&op_gemm, ELEMENT_F32, 0, 17, 31, 13},
    {&op_gemm, ELEMENT_F32, 0, 2, 3, 5000},   {&op_gemm, ELEMENT_F32, 0, 300, 1, 2},
    {&op_matvec, ELEMENT_F32, 0, 1, 1, 7000}, {&op_matvec, ELEMENT_F32, 0, 7000, 1, 1},
    {&op_matvec, ELEMENT_F32, 0, 99, 1, 77},  {&op_copy, ELEMENT_F32, 0, 1, 1000, 1},
    {&op_scale, ELEMENT_F32, 0, 1, 1000, 1},  {&op_add, ELEMENT_F32, 0, 1, 1000, 1},
    {&op_triad, ELEMENT_F32, 0, 1, 1000, 1},  {&op_dot, ELEMENT_F32, 0, 1, 10000, 1},
};

UNIT_TEST(right_answers_pass_whatever_the_seed)
{
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        for (uint64_t seed = 0; seed < 100; seed++) {
            worked done = work_out(problems[i], seed);
            assert_true(passes(&done, seed));
            discard(&done);
        }
    }
}

UNIT_TEST(a_last_element_that_is_off_or_not_finite_fails)
{
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        worked done = work_out(problems[i], 1);
        size_t result = op_operand_count(problems[i].op) - 1;
        float *last = &done.result[op_operand_elements(&problems[i], result) - 1];
        const float wrong[] = {*last + 0.02F, NAN, INFINITY, 3e38F};
        for (size_t j = 0; j < COUNT_OF(wrong); j++) {
            *last = wrong[j];
            assert_false(passes(&done, 1));
        }
        discard(&done);
    }
}

UNIT_TEST(one_wrong_element_of_a_copy_is_named_wherever_it_lies)
{
    float found[200];
    op_problem copy = {&op_copy, ELEMENT_F32, VARIANT_TUNED, 1, COUNT_OF(found), 1};
    float_source sources[] = {{ELEMENT_F32, 3}, {.held.host = found}};
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        random_floats(3, 0, COUNT_OF(found), found);
        found[i] = i % 2 ? NAN : nextafterf(found[i], 2);
        fault why;
        char place[16];
        snprintf(place, sizeof place, "c[%zu]", i);
        assert_false(reference_check(&copy, sources, 1, &why));
        assert_contains(why.text, place);
    }
}

UNIT_TEST(two_swapped_columns_fail_whatever_the_seed)
{
    worked done = work_out((op_problem){&op_gemm, ELEMENT_F32, 0, 8, 16, 8}, 1);
    for (size_t row = 0; row < 8; row++) {
        float first = done.result[16 * row + 2];
        done.result[16 * row + 2] = done.result[16 * row + 5];
        done.result[16 * row + 5] = first;
    }
    for (uint64_t seed = 0; seed < 100; seed++)
        assert_false(passes(&done, seed));
    discard(&done);
}

UNIT_TEST(a_product_of_bytes_fails_if_any_element_is_off_by_its_last_bit)
{
    enum { M = 5, N = 7, K = 1000 };
    float a[M * K], b[N * K];
    uint32_t c[M * N];
    const element_type *const types[] = {ELEMENT_I8, ELEMENT_F8};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        element_random_values(types[t], 1, 0, COUNT_OF(a), a);
        element_random_values(types[t], 2, 0, COUNT_OF(b), b);
        for (size_t i = 0; i < COUNT_OF(c); i++) {
            double sum = 0;
            for (size_t p = 0; p < K; p++)
                sum += (double)a[i / N * K + p] * b[i % N * K + p];
            element_set_real(types[t] == ELEMENT_I8 ? ELEMENT_I32 : ELEMENT_F32, &c[i], sum);
        }
        const op_problem problem = {&op_gemm, types[t], VARIANT_TENSOR, M, N, K};
        const float_source sources[] = {{types[t], 1}, {types[t], 2}, {.held.host = c}};
        fault why;
        assert_true(reference_check(&problem, sources, 1, &why));
        for (size_t i = 0; i < COUNT_OF(c); i++) {
            c[i] ^= 1;
            assert_false(reference_check(&problem, sources, 1, &why));
            c[i] ^= 1;
        }
        c[0] = UINT32_MAX; /* the poison */
        assert_false(reference_check(&problem, sources, 1, &why));
    }
}

enum { ROWS = 8, COLUMNS = 4096 };

/* Whether a float loop on those blocks passes for the seeded ones. It rounds x to `levels`. */
static bool blocks_pass(const element_type *type, const uint8_t *blocks, uint64_t seed,
                        float levels)
{
    float x[COLUMNS], y[ROWS];
    random_floats(seed, 0, COLUMNS, x);
    random_floats(2, 0, ROWS, y);
    for (float *run = x; run < x + COLUMNS; run += MATVEC_X_RUN) {
        float largest = 0;
        for (size_t i = 0; i < MATVEC_X_RUN; i++)
            largest = fmaxf(largest, fabsf(run[i]));
        for (size_t i = 0; i < MATVEC_X_RUN; i++)
            run[i] = rintf(run[i] * (levels / largest)) * (largest / levels);
    }
    double weights[ELEMENT_MAX_BLOCK];
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++) {
        if (i % type->block_length == 0)
            type->decode(type, blocks + element_bytes(type, i), weights);
        y[i / COLUMNS] += (float)weights[i % type->block_length] * x[i % COLUMNS];
    }
    const float_source sources[] = {{type, .stream = 1},
                                    {ELEMENT_F32, .stream = seed},
                                    {ELEMENT_F32, .stream = 2},
                                    {.held.host = y}};
    fault why;
    return reference_check(&(op_problem){&op_matvec, type, 0, ROWS, 1, COLUMNS}, sources, 1, &why);
}

UNIT_TEST(one_block_whose_scale_is_a_tenth_off_fails_and_so_does_a_coarser_x)
{
    for (const element_type *type = element_types; type->name; type++) {
        if (!type->format)
            continue;
        uint8_t *blocks = memory_zeroed(element_bytes(type, (uint64_t)ROWS * COLUMNS), 1);
        element_random(type, 1, 0, (size_t)ROWS * COLUMNS, blocks);
        for (uint64_t seed = 3; seed < 40; seed++)
            assert_true(blocks_pass(type, blocks, seed, MATVEC_X_LEVELS));
        assert_false(blocks_pass(type, blocks, 3, 63));
        blocks[element_bytes(type, COLUMNS + 512) + type->format->scale_at] ^= 0x80;
        assert_false(blocks_pass(type, blocks, 3, MATVEC_X_LEVELS));
        free(blocks);
    }
}

UNIT_TEST(only_an_x_at_a_tie_may_round_either_way)
{
    double x[MATVEC_X_RUN] = {-254, 5, 5.1, -0.9}, doubt[MATVEC_X_RUN];
    reference_round_x(x, doubt, MATVEC_X_RUN);
    assert_memory_equal(x, ((double[]){-254, 5, 6}), 3 * sizeof *x);
    assert_memory_equal(doubt, ((double[]){0, 1, 0, 0}), 4 * sizeof *x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_answers_pass_whatever_the_seed),
        cmocka_unit_test(a_last_element_that_is_off_or_not_finite_fails),
        cmocka_unit_test(one_wrong_element_of_a_copy_is_named_wherever_it_lies),
        cmocka_unit_test(two_swapped_columns_fail_whatever_the_seed),
        cmocka_unit_test(a_product_of_bytes_fails_if_any_element_is_off_by_its_last_bit),
        cmocka_unit_test(one_block_whose_scale_is_a_tenth_off_fails_and_so_does_a_coarser_x),
        cmocka_unit_test(only_an_x_at_a_tie_may_round_either_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
