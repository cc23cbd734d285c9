/* What is particular to the CPU's plugin; `gpurun conform cpu` checks the ABI's rules. */
#include "cpu/fixture.h"

#include "cpu/processor.h"

#include <time.h>
#include <unistd.h>

UNIT_TEST(bad_options_are_refused_with_their_cause)
{
    static const char *const cases[][3] = {
        {"threads", "0", "from 1 to"},
        {"threads", "-1", "'-1'"},
        {"threads", "2.5", "whole number"},
        {"threads", "", "whole number"},
        {"threads", "18446744073709551617", "from 1 to"},
        {"isa", "sse", "avx512, avx2, neon or scalar"},
        {"thread", "2", "threads and isa"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(open_cpu(cases[i][0], cases[i][1]));
        assert_contains(why.text, cases[i][2]);
    }
    assert_null(open_cpu("isa", processor_has(ISA_NEON) ? "avx2" : "neon"));
    assert_contains(why.text, "this processor has no");
}

UNIT_TEST(options_show_in_the_properties)
{
    device *dev = open_cpu("threads", "3");
    assert_int_equal(dev->traits.compute_units, 3);
    char *best = text_format("native:%s native ", processor_isa_name(processor_best_isa()));
    if (processor_best_isa() != ISA_SCALAR)
        assert_memory_equal(dev->traits.formats, best, strlen(best));
    free(best);
    device_close(dev);
    dev = open_cpu("isa", "Scalar");
    assert_string_equal(dev->traits.formats, "native c portable");
    device_close(dev);
}

UNIT_TEST(large_copies_and_fills_are_shared_out_to_the_byte)
{
    enum { BYTES = (1 << 20) + 4100 };
    device *dev = open_cpu("threads", "3");
    gpurun_span source, target;
    unsigned char *from = shared_buffer(dev, BYTES, &source),
                  *to = shared_buffer(dev, BYTES, &target);
    command_list commands = {0};
    commands_fill(&commands, span_part(source, 4, BYTES - 8), 0x04030201);
    commands_copy(&commands, span_part(source, 4, BYTES - 9), span_part(target, 1, BYTES - 9));
    assert_done(device_run(dev, &commands, &why));
    for (size_t i = 0; i < BYTES; i++) {
        assert_int_equal(from[i], i >= 4 && i < BYTES - 4 ? i % 4 + 1 : 0);
        assert_int_equal(to[i], i >= 1 && i < BYTES - 8 ? (i - 1) % 4 + 1 : 0);
    }
    commands_clear(&commands);
    device_free(dev, source.buffer);
    device_free(dev, target.buffer);
    device_close(dev);
}

static void write_shared(const gpurun_native_range *range)
{
    memset(range->shared, 1, 64);
    *(void **)range->args[0] = range->shared;
}

UNIT_TEST(an_old_batch_follows_shared_bytes_that_moved)
{
    device *dev = open_cpu("threads", "2");
    gpurun_arg arg = {0};
    void **seen = shared_buffer(dev, sizeof *seen, &arg.span), *before = NULL;
    gpurun_native_kernel code = {write_shared};
    gpurun_kernel_desc desc = {.format = "native",
                               .code = &code,
                               .code_bytes = sizeof code,
                               .entry = "write_shared",
                               .args = &arg,
                               .arg_count = 1,
                               .group = {1, 1, 1}};
    gpurun_kernel *kernel = NULL;
    assert_done(device_kernel_create(dev, &desc, &kernel, &why));
    command_list commands[2] = {{0}};
    gpurun_batch *batches[2];
    for (uint32_t i = 0; i < 2; i++) {
        commands_add(&commands[i], (gpurun_command){.kernel = kernel,
                                                    .args = &arg,
                                                    .arg_count = 1,
                                                    .groups = {1, 1, 1},
                                                    .group = {1, 1, 1},
                                                    .shared_bytes = 64U << 16 * i});
        assert_done(device_batch_create(dev, &commands[i], (batch_options){0}, &batches[i], &why));
        assert_done(device_dispatch(dev, batches[0], 0, &why) && device_sync(dev, 0, &why));
        assert_ptr_not_equal(*seen, before);
        before = *seen;
    }
    for (int i = 0; i < 2; i++) {
        device_batch_destroy(dev, batches[i]);
        commands_clear(&commands[i]);
    }
    device_kernel_destroy(dev, kernel);
    device_free(dev, arg.span.buffer);
    device_close(dev);
}

/* What the library says of itself. Skips the test without OpenBLAS. */
static json_t *load_library(device *dev)
{
    const gpurun_blas *blas = device_extension(dev, GPURUN_EXT_BLAS);
    gpurun_blas_desc desc = {sizeof desc, GPURUN_BLAS_GEMM_F32, 1, 1, 1};
    json_t *about = json_object();
    gpurun_properties sink = plugin_properties_into(about);
    gpurun_error error = plugin_error_into(&why);
    gpurun_call *call = NULL;
    if (blas->call_create(dev->handle, &desc, &sink, &call, &error) != GPURUN_OK) {
        json_decref(about);
        device_close(dev);
        assert_contains(why.text, "OpenBLAS is missing");
        skip();
    }
    blas->call_destroy(dev->handle, call);
    return about;
}

static void assert_about(const json_t *about, const char *key, const char *value)
{
    assert_contains(json_string_value(json_object_get(about, key)), value);
}

UNIT_TEST(openblas_has_our_thread_count_and_idles_quietly)
{
    device *dev = open_cpu("threads", "3");
    json_t *about = load_library(dev);
    assert_about(about, "library_threads", "3");
    assert_about(about, "library_version", "0.");
    assert_null(getenv("OPENBLAS_THREAD_TIMEOUT"));
    clock_t before = clock();
    usleep(200 * 1000);
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 25);
    json_decref(about);
    device_close(dev);
}

UNIT_TEST(openblas_is_moved_from_a_generic_core_to_the_instruction_sets)
{
    if (!processor_has(ISA_AVX2))
        skip();
    setenv("OPENBLAS_CORETYPE", "Nehalem", 1);
    for (cpu_isa isa = processor_best_isa(); isa <= ISA_AVX2; isa++) {
        device *dev = open_cpu("isa", processor_isa_name(isa));
        json_t *about = load_library(dev);
        assert_about(about, "library_core", isa == ISA_AVX512 ? "SkylakeX" : "Haswell");
        assert_about(about, "library_core_replaced", "Nehalem");
        json_decref(about);
        device_close(dev);
    }
    assert_string_equal(getenv("OPENBLAS_CORETYPE"), "Nehalem");
}

int main(void)
{
    unsetenv("OPENBLAS_THREAD_TIMEOUT");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_refused_with_their_cause),
        cmocka_unit_test(options_show_in_the_properties),
        cmocka_unit_test(large_copies_and_fills_are_shared_out_to_the_byte),
        cmocka_unit_test(an_old_batch_follows_shared_bytes_that_moved),
        cmocka_unit_test(openblas_has_our_thread_count_and_idles_quietly),
        cmocka_unit_test(openblas_is_moved_from_a_generic_core_to_the_instruction_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
