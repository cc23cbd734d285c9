/* The tensor GEMM's planner, and its kernels on any Vulkan device, with the matrices emulated. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "catalog.h"
#include "support/candidates.h"
#include "support/operations.h"

#include <stdio.h>

static device *dev;
static fault why;

static void assert_done(bool done)
{
    if (!done)
        fail_msg("%s", why.text);
}

/* The real device's limits, as those of a GPU with these features. */
static device_traits gpu_with(const char *features)
{
    device_traits traits = dev->traits;
    traits.features = features;
    traits.is_gpu = true;
    traits.compute_units = 16;
    traits.max_shared_bytes = 32768;
    return traits;
}

static op_problem product(uint64_t m, uint64_t n, uint64_t k)
{
    return (op_problem){&op_gemm, ELEMENT_F16, VARIANT_TENSOR, m, n, k};
}

UNIT_TEST(each_vendor_gets_kernels_of_its_own_shape_and_width)
{
    const char *const shapes[] = {"16x16x16/32", "16x16x16/64", "8x16x16/16", "8x8x16/32"};
    const op_problem problem = product(4096, 4096, 4096);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        char *features = text_format("coopmat coopmat:%s", shapes[i]);
        const device_traits traits = gpu_with(features);
        candidate_list candidates;
        assert_done(op_candidates(&traits, &problem, &candidates, &why));
        assert_false(candidates.items[0].reserve);
        for (size_t j = 0; j < candidates.count; j++) {
            assert_int_equal(candidates.items[j].program.step_count, 1);
            assert_contains(candidates.items[j].program.steps[0].kernel->features, shapes[i]);
        }
        candidates_clear(&candidates);
        free(features);
    }
}

UNIT_TEST(a_device_without_a_fitting_kernel_is_told_what_is_needed)
{
    const op_problem problem = product(64, 64, 64);
    device_traits traits = gpu_with("f16");
    assert_false(op_fits(&traits, &problem, &why));
    assert_contains(why.text, "VK_KHR_cooperative_matrix");
    traits.features = "coopmat coopmat:4x4x4/16";
    assert_false(op_fits(&traits, &problem, &why));
    assert_contains(why.text, "coopmat:16x16x16/32");
}

/* lavapipe 22 can't load them, so only a look shows that the build finished their types. */
UNIT_TEST(any_glslang_builds_matrices_whose_types_name_declared_constants)
{
    enum { OP_CONSTANT = 43, OP_TYPE_MATRIX = 4456, MAX_IDS = 1 << 16 };
    const kernel_image *image = catalog_find("vulkan_gemm_f16_32x32x64_8x16x16_16")->images;
    assert_string_equal(image->format, "spirv");
    static uint32_t constants[MAX_IDS];
    uint32_t *words = memcpy(memory_zeroed(*image->code_bytes, 1), image->code, *image->code_bytes);
    uint32_t sides[3][2] = {0}; /* of A, B and C */
    assert_in_range(words[3], 1, MAX_IDS);
    for (const uint32_t *at = words + 5; at < words + *image->code_bytes / 4; at += *at >> 16) {
        if ((*at & 0xffff) == OP_CONSTANT)
            constants[at[2]] = at[3];
        if ((*at & 0xffff) == OP_TYPE_MATRIX)
            memcpy(sides[constants[at[6]] % 3], (uint32_t[]){constants[at[4]], constants[at[5]]},
                   sizeof sides[0]);
    }
    assert_memory_equal(sides, ((uint32_t[]){8, 16, 16, 16, 8, 16}), sizeof sides);
    free(words);
}

/* Leaves out the line that includes the real matrices. */
static void put_source(FILE *out, const char *name)
{
    char *path = text_format("%s/%s", getenv("GPURUN_SOURCE"), name);
    FILE *in = fopen(path, "re");
    assert_non_null(in);
    for (char line[256]; fgets(line, sizeof line, in);)
        if (!strstr(line, "#include"))
            fputs(line, out);
    fclose(in);
    free(path);
}

/* The device keeps a kernel by its row's address, so this must last until it is closed. */
typedef struct emulated_row {
    kernel_row row;
    kernel_image images[2];
    char text[16384];
    uint64_t bytes;
} emulated_row;

static void emulate(const char *name, emulated_row *made)
{
    const kernel_row *real = catalog_find(name);
    assert_non_null(real);
    FILE *out = fmemopen(made->text, sizeof made->text, "w");
    for (const gpurun_pair *constant = real->constants; constant->name; constant++)
        fprintf(out, "#define %s %s\n", constant->name, constant->value);
    fprintf(out, "#define GROUP_X %u\n", real->group[0]);
    put_source(out, "tests/vulkan/emulated_matrices.glsl");
    put_source(out, "kernels/gemm/vulkan/gemm_subgroups.comp");
    fputs("#define AFTER_KERNEL\n", out);
    put_source(out, "tests/vulkan/emulated_matrices.glsl");
    assert_int_equal(fclose(out), 0);
    made->bytes = strlen(made->text);
    made->images[0] = (kernel_image){"glsl", made->text, &made->bytes, NULL};
    made->row = *real;
    made->row.features = NULL;
    made->row.images = made->images;
}

static uint64_t operand_bytes(const op_problem *problem, size_t operand)
{
    return size_round_up(op_operand_bytes(problem, operand), 4);
}

static void run_candidate(const op_problem *problem, const candidate *plan, void *const host[3])
{
    gpurun_span spans[3];
    for (size_t i = 0; i < 3; i++) {
        assert_done(device_alloc(dev, operand_bytes(problem, i), GPURUN_MEMORY_DEVICE, &spans[i],
                                 NULL, &why));
        assert_done(device_upload(dev, spans[i], host[i], &why));
    }
    assert_done(run_on_spans(dev, plan, spans, 3, &why) &&
                device_download(dev, spans[2], host[2], &why));
    for (size_t i = 0; i < 3; i++)
        device_free(dev, spans[i].buffer);
}

/* Small whole numbers, so that the product is exact. */
static void *random_operand(const op_problem *problem, size_t operand)
{
    const element_type *type = problem->type;
    char *elements = memory_zeroed(operand_bytes(problem, operand), 1);
    for (uint64_t i = 0; i < op_operand_elements(problem, operand); i++)
        element_set_real(type, elements + i * type->block_bytes,
                         (double)(random_bits(random_stream(1, operand), i) % 16) - 7);
    return elements;
}

static void check_candidate(const op_problem *problem, const candidate *plan)
{
    const element_type *type = problem->type;
    const uint64_t m = problem->m, n = problem->n, k = problem->k, bytes = type->block_bytes;
    char *a = random_operand(problem, 0), *b = random_operand(problem, 1);
    uint32_t *c = memset(memory_zeroed(m * n, sizeof *c), 0x7f, m * n * sizeof *c);
    run_candidate(problem, plan, (void *const[]){a, b, c});
    for (uint64_t i = 0; i < m * n; i++) {
        double sum = 0, found = element_get(op_operand_type(problem, 2), &c[i]);
        for (uint64_t p = 0; p < k; p++)
            sum += element_get(type, a + (i / n * k + p) * bytes) *
                   element_get(type, b + (gemm_transposes_b(type) ? i % n * k + p : p * n + i % n) *
                                             bytes);
        if (found != sum)
            fail_msg("%s: element %zu is %g, not %g", plan->name, (size_t)i, found, sum);
    }
    free(a);
    free(b);
    free(c);
}

/* Whole tiles, edges with aligned rows, rows that need padding, and a sum that is split. */
static void check_row(const char *name, const element_type *type, emulated_row *emulated)
{
    op_problem problems[] = {product(64, 64, 128), product(45, 72, 24), product(1, 1, 1),
                             product(35, 68, 13),  product(67, 37, 65), product(9, 68, 651)};
    emulate(name, emulated);
    char *features = text_format("coopmat %s", catalog_find(name)->features);
    const device_traits traits = gpu_with(features);
    size_t checked = 0;
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        candidate_list candidates;
        problems[i].type = type;
        assert_done(op_candidates(&traits, &problems[i], &candidates, &why));
        for (candidate *plan = candidates.items; plan < candidates.items + candidates.count;
             plan++) {
            for (size_t j = 0; j < plan->program.step_count; j++) {
                if (text_equal(plan->program.steps[j].kernel->name, name)) {
                    plan->program.steps[j].kernel = &emulated->row;
                    check_candidate(&problems[i], plan);
                    checked++;
                }
            }
        }
        candidates_clear(&candidates);
    }
    assert_int_equal(checked, COUNT_OF(problems) + (type != ELEMENT_I8));
    free(features);
}

UNIT_TEST(any_shape_is_exact_with_narrow_subgroups)
{
    static emulated_row row;
    check_row("vulkan_gemm_f16_32x32x64_8x16x16_16", ELEMENT_F16, &row);
}

UNIT_TEST(any_shape_is_exact_with_wide_subgroups)
{
    static emulated_row row;
    check_row("vulkan_gemm_f16_64x64x64_16x16x16_64", ELEMENT_F16, &row);
}

UNIT_TEST(any_shape_of_bytes_is_exact)
{
    static emulated_row row;
    check_row("vulkan_gemm_i8_64x64x128_16x16x32_32", ELEMENT_I8, &row);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_vendor_gets_kernels_of_its_own_shape_and_width),
        cmocka_unit_test(a_device_without_a_fitting_kernel_is_told_what_is_needed),
        cmocka_unit_test(any_glslang_builds_matrices_whose_types_name_declared_constants),
        cmocka_unit_test(any_shape_is_exact_with_narrow_subgroups),
        cmocka_unit_test(any_shape_is_exact_with_wide_subgroups),
        cmocka_unit_test(any_shape_of_bytes_is_exact),
    };
    char *path = text_format("%s/libgpurun-vulkan.so", getenv("GPURUN_BUILD"));
    const gpurun_backend *backend;
    json_t *devices = NULL;
    int result = UNIT_SKIPPED;
    if (plugin_load(path, &backend, &why) && plugin_enumerate(backend, &devices, &why) &&
        device_open(backend, 0, json_array_get(devices, 0), NULL, &dev, &why) &&
        (catalog_find("vulkan_gemm_f16_16x16x16_8x8x8_8")->images->format ||
         fault_skip(&why, "not_built", "this build has no SPIR-V"))) {
        result = cmocka_run_group_tests(tests, NULL, NULL);
    } else {
        puts(why.text);
        result = why.outcome == OUTCOME_SKIPPED ? result : 1;
    }
    device_close(dev);
    json_decref(devices);
    free(path);
    return result;
}
