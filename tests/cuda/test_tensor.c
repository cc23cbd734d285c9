/* Every tensor-core candidate, on a real GPU. Skipped without one. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "catalog.h"
#include "support/candidates.h"
#include "support/operations.h"

#include <limits.h>
#include <stdio.h>

enum { GUARD_FLOATS = 1024 };

static device *dev;
static fault why;

#define assert_done(call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", why.text);                                                              \
    } while (0)

/* Small whole numbers, whose sums are exact in any order. */
static int element(uint64_t operand, uint64_t index)
{
    return (int)(random_bits(random_stream(1, operand), index) % 9) - 4;
}

static gpurun_span upload_input(uint64_t operand, uint64_t count)
{
    gpurun_span span;
    uint16_t *halves = memory_zeroed(count, sizeof *halves);
    for (uint64_t i = 0; i < count; i++)
        halves[i] = half_from_float((float)element(operand, i));
    assert_done(device_alloc(dev, count * sizeof *halves, GPURUN_MEMORY_DEVICE, &span, NULL, &why));
    assert_done(device_upload(dev, span, halves, &why));
    free(halves);
    return span;
}

/* C between two guards that have all bits set. */
static float *guarded_product(const op_problem *p, size_t bytes)
{
    float *guarded = memory_zeroed(bytes, 1);
    float *b = memory_zeroed(p->k * p->n, sizeof *b);
    memset(guarded, 0xff, bytes);
    memset(guarded + GUARD_FLOATS, 0, p->m * p->n * sizeof *guarded);
    for (uint64_t i = 0; i < p->k * p->n; i++)
        b[i] = (float)element(1, i);
    for (uint64_t i = 0; i < p->m * p->k; i++) {
        const float a = (float)element(0, i);
        const float *from = b + i % p->k * p->n;
        float *to = guarded + GUARD_FLOATS + i / p->k * p->n;
        for (uint64_t j = 0; j < p->n; j++)
            to[j] += a * from[j];
    }
    free(b);
    return guarded;
}

static void run_candidate(const candidate *plan, const gpurun_span *operands, gpurun_span guarded,
                          float *found)
{
    assert_done(region_set(dev, (region){guarded, NULL}, POISON_BYTE, &why) &&
                run_on_spans(dev, plan, operands, 3, &why) &&
                device_download(dev, guarded, found, &why));
}

static bool was_built(const candidate *plan)
{
    for (size_t i = 0; i < plan->program.step_count; i++)
        if (!plan->program.steps[i].kernel->images[0].format)
            return false;
    return true;
}

static void check_every_candidate(uint64_t m, uint64_t n, uint64_t k)
{
    const op_problem problem = {&op_gemm, ELEMENT_F16, VARIANT_TENSOR, m, n, k};
    const size_t count = m * n + UINT64_C(2) * GUARD_FLOATS, bytes = count * sizeof(float);
    candidate_list candidates;
    if (!op_candidates(&dev->traits, &problem, &candidates, &why))
        skip();
    gpurun_span guarded;
    assert_done(device_alloc(dev, bytes, GPURUN_MEMORY_DEVICE, &guarded, NULL, &why));
    const gpurun_span operands[] = {
        upload_input(0, m * k), upload_input(1, k * n),
        span_part(guarded, GUARD_FLOATS * sizeof(float), m * n * sizeof(float))};
    float *expected = guarded_product(&problem, bytes);
    float *found = memory_zeroed(bytes, 1);
    size_t checked = 0, wrong = 0;
    for (const candidate *plan = candidates.items; plan < candidates.items + candidates.count;
         plan++) {
        if (!was_built(plan))
            continue;
        run_candidate(plan, operands, guarded, found);
        checked++;
        if (memcmp((void *)found, (void *)expected, bytes) != 0) {
            print_error("%s is wrong at %zux%zux%zu\n", plan->name, m, n, k);
            wrong++;
        }
    }
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        device_free(dev, operands[i].buffer);
    free(found);
    free(expected);
    candidates_clear(&candidates);
    assert_int_equal(wrong, 0);
    if (!checked)
        skip();
}

UNIT_TEST(whole_tiles_are_exact)
{
    check_every_candidate(256, 256, 640);
}

UNIT_TEST(aligned_shapes_with_ragged_tiles_are_exact)
{
    check_every_candidate(300, 264, 200);
}

UNIT_TEST(unaligned_shapes_are_exact)
{
    check_every_candidate(1, 1, 1);
    check_every_candidate(131, 263, 331);
    check_every_candidate(17, 12, 1000);
    check_every_candidate(70, 16, 9);
}

UNIT_TEST(a_group_that_takes_several_tiles_is_exact)
{
    check_every_candidate(2200, 2052, 24);
}

static bool open_gpu(void)
{
    char path[PATH_MAX];
    const gpurun_backend *backend = NULL;
    json_t *devices = NULL;
    const char *folder = getenv("GPURUN_BUILD");
    snprintf(path, sizeof path, "%s/libgpurun-cuda.so", folder ? folder : ".");
    const bool opened = plugin_load(path, &backend, &why) &&
                        plugin_enumerate(backend, &devices, &why) &&
                        device_open(backend, 0, json_array_get(devices, 0), NULL, &dev, &why);
    json_decref(devices);
    return opened;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_tiles_are_exact),
        cmocka_unit_test(aligned_shapes_with_ragged_tiles_are_exact),
        cmocka_unit_test(unaligned_shapes_are_exact),
        cmocka_unit_test(a_group_that_takes_several_tiles_is_exact),
    };
    if (!open_gpu()) {
        const char *required = getenv("GPURUN_TEST_REQUIRE");
        printf("no CUDA device: %s\n", why.text);
        return why.outcome != OUTCOME_SKIPPED || (required && strstr(required, "cuda"))
                   ? 1
                   : UNIT_SKIPPED;
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failures;
}
