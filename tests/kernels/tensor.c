/* kernels.tensor BACKEND [TYPE]: every candidate for the matrix units. Skipped without them. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "catalog.h"
#include "support/candidates.h"
#include "support/operations.h"

#include <stdio.h>

enum { GUARD_FLOATS = 1024 };

static device *dev;
static fault why;
static const element_type *type;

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

/* Of so many rows and columns, stored by columns if `transposed`. */
static gpurun_span upload_input(uint64_t operand, uint64_t rows, uint64_t columns, bool transposed)
{
    gpurun_span span;
    const size_t bytes = size_round_up(element_bytes(type, rows * columns), 4);
    char *stored = memory_zeroed(bytes, 1);
    for (uint64_t i = 0; i < rows * columns; i++) {
        const uint64_t place = transposed ? i % columns * rows + i / columns : i;
        type->encode(type, &(double){element(operand, i)}, stored + place * type->block_bytes);
    }
    assert_done(device_alloc(dev, bytes, GPURUN_MEMORY_DEVICE, &span, NULL, &why));
    assert_done(device_upload(dev, span, stored, &why));
    free(stored);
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
    for (uint64_t i = GUARD_FLOATS; type == ELEMENT_I8 && i < GUARD_FLOATS + p->m * p->n; i++)
        memcpy(&guarded[i], &(int32_t){(int32_t)guarded[i]}, sizeof *guarded);
    free(b);
    return guarded;
}

static void run_candidate(const candidate *plan, const gpurun_span *operands, gpurun_span guarded,
                          float *found)
{
    if (!region_set(dev, (region){guarded, NULL}, POISON_BYTE, &why) ||
        !run_on_spans(dev, plan, operands, 3, &why))
        print_error("%s: %s\n", plan->name, why.text);
    assert_done(device_download(dev, guarded, found, &why));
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
    const op_problem problem = {&op_gemm, type, VARIANT_TENSOR, m, n, k};
    const size_t count = m * n + UINT64_C(2) * GUARD_FLOATS, bytes = count * sizeof(float);
    candidate_list candidates;
    if (!op_candidates(&dev->traits, &problem, &candidates, &why))
        skip();
    gpurun_span guarded;
    assert_done(device_alloc(dev, bytes, GPURUN_MEMORY_DEVICE, &guarded, NULL, &why));
    const gpurun_span operands[] = {
        upload_input(0, m, k, false), upload_input(1, k, n, gemm_transposes_b(type)),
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
            print_error("%s %s is wrong at %zux%zux%zu\n", type->name, plan->name, m, n, k);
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
    check_every_candidate(300, 264, 1104);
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

static bool open_device(const char *name)
{
    char *path = text_format("%s/libgpurun-%s.so", getenv("GPURUN_BUILD"), name);
    const gpurun_backend *backend = NULL;
    json_t *devices = NULL;
    bool opened = plugin_load(path, &backend, &why) && plugin_enumerate(backend, &devices, &why);
    uint32_t best = 0;
    for (uint32_t i = 0; i < json_array_size(devices); i++)
        if (json_text_is(json_array_get(devices, i), "kind", "gpu"))
            best = i;
    opened = opened && device_open(backend, best, json_array_get(devices, best), NULL, &dev, &why);
    json_decref(devices);
    free(path);
    return opened;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_tiles_are_exact),
        cmocka_unit_test(aligned_shapes_with_ragged_tiles_are_exact),
        cmocka_unit_test(unaligned_shapes_are_exact),
        cmocka_unit_test(a_group_that_takes_several_tiles_is_exact),
    };
    if (argc != 2 && argc != 3)
        return 2;
    if (!open_device(argv[1])) {
        const char *required = getenv("GPURUN_TEST_REQUIRE");
        printf("no %s device: %s\n", argv[1], why.text);
        return required && strstr(required, argv[1]) ? 1 : UNIT_SKIPPED;
    }
    int failures = 0, types = 0;
    char name[8];
    for (const char *rest = argv[2] ? argv[2] : "f16 bf16 i8 f8";
         text_next_word(&rest, name, sizeof name);) {
        type = element_named(name);
        if (type &&
            op_fits(&dev->traits, &(op_problem){&op_gemm, type, VARIANT_TENSOR, 1, 1, 1}, &why)) {
            failures += cmocka_run_group_tests_name(name, tests, NULL, NULL);
            types++;
        }
    }
    device_close(dev);
    return types ? failures != 0 : UNIT_SKIPPED;
}
