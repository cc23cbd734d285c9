/* decode.candidates BACKEND: every attention kernel, at the edges of its tiles, heads and packs. */
#include "decode/fixture.h"

#include "attention/attention.h"

#include <stdio.h>

static void check(setup how)
{
    decoder *run = load_decoder(how);
    run_token(run);
    if (!decoder_check(run, true, &why))
        fail_msg("%s, heads of %d, context %d%s: %s", how.attention ? how.attention : "any tile",
                 (int)how.shape.head_size, (int)how.context, how.eager ? ", eager" : "", why.text);
    destroy_decoder(run);
}

UNIT_TEST(every_attention_kernel_is_right)
{
    static const attention_problem cases[] = {
        {2, 2, 128, .position = 0, .fused = true},
        {7, 1, 64, 63, .rotates_halves = true, .fused = true},
        {6, 2, 8, 255, .fused = true},
        {4, 2, 80, 256, .rotates_halves = true, .fused = true},
        {9, 1, 24, 130, .fused = true},
        {1, 1, 256, 700, .fused = true},
        {6, 2, 40, .position = 0, .rotates_halves = true},
        {5, 1, 128, .position = 256},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const attention_problem *problem = &cases[i];
        candidate_list candidates = {0};
        attention_plan(&dev->traits, problem, &candidates);
        assert_done(candidates_keep_feasible(&dev->traits, &candidates, &why));
        model_shape shape = {1,
                             40,
                             24,
                             problem->heads,
                             problem->kv_heads,
                             problem->head_size,
                             1030,
                             .rotates_halves = problem->rotates_halves,
                             .biased = i % 2};
        for (size_t c = 0; c < candidates.count; c++)
            check((setup){shape, "f16", problem->position, !problem->fused,
                          candidates.items[c].name});
        candidates_clear(&candidates);
    }
}

UNIT_TEST(matrices_larger_than_a_binding_are_cut)
{
    const uint64_t real = dev->traits.max_binding_bytes;
    dev->traits.max_binding_bytes = 12 << 10;
    setup how = {{2, 136, 168, 6, 3, 24, 301, .biased = true, .tied = true}, "f16", 5};
    decoder *run = load_decoder(how);
    const decoder_layer *layer = run->layers;
    assert_true(layer->to_qkv.count > 3 && layer->gate.count > 1 && layer->down.count > 1);
    destroy_decoder(run);
    check(how);
    how.eager = true;
    check(how);
    dev->traits.max_binding_bytes = real;
}

/* A GPU gets wider norms and joins, and a trial of each kind of matvec and of attention. */
UNIT_TEST(what_is_chosen_for_a_gpu_is_right)
{
    const bool real = dev->traits.is_gpu;
    dev->traits.is_gpu = true;
    check((setup){{1, 64, 64, 2, 1, 32, .vocabulary = 64}, "f32", 600, .eager = true});
    dev->traits.is_gpu = real;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (!open_device(argv[1])) {
        printf("no %s device: %s\n", argv[1], why.text);
        const char *required = getenv("GPURUN_TEST_REQUIRE");
        return required && strstr(required, argv[1]) ? 1 : UNIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_attention_kernel_is_right),
        cmocka_unit_test(matrices_larger_than_a_binding_are_cut),
        cmocka_unit_test(what_is_chosen_for_a_gpu_is_right),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failed;
}
