/* The check catches the mistakes that a decoder's author makes. Each is planted on the device. */
#include "decode/fixture.h"

#include "attention/attention.h"

#include <math.h>

enum { HEAD = 64, POSITION_ARG = 8, ROTATES_HALVES_ARG = 10 };

static const model_shape small = {2, 256, 512, 4, 2, HEAD, .vocabulary = 512};

static decoder *load_right(model_shape shape, const char *type, uint64_t context)
{
    decoder *run = load_decoder((setup){shape, type, .context = context});
    run_token(run);
    assert_done(decoder_check(run, true, &why) && decoder_reset_caches(run, &why));
    return run;
}

static void assert_caught(decoder *run, const char *where)
{
    assert_false(decoder_check(run, true, &why));
    assert_int_equal(why.outcome, OUTCOME_WRONG);
    assert_contains(why.text, where);
    destroy_decoder(run);
}

static program_step *attention_step(const decoder *run, size_t layer)
{
    program_step *step = run->exp->program.steps;
    while (step->arg_count <= ATTENTION_KEYS ||
           step->args[ATTENTION_KEYS].buffer != run->layers[layer].keys)
        step++;
    return step;
}

/* Loads the down projection again, with the leading scale of one block of every `each` rows larger
 * by a quarter. q6_k keeps it at the block's end. */
static void spoil_scales(const decoder *run, size_t layer, uint64_t each)
{
    const tensor *down = &model_layer(&run->net, layer)[DOWN];
    uint8_t *rows = memory_zeroed(down->rows, tensor_row_bytes(down));
    tensor_read(down, 0, down->rows, rows);
    size_t at = text_equal(down->type->name, "q6_k") ? down->type->block_bytes - 2 : 0;
    for (uint64_t row = each / 2; row < down->rows; row += each) {
        uint16_t scale;
        memcpy(&scale, rows + row * tensor_row_bytes(down) + at, sizeof scale);
        scale = half_from_float(half_to_float(scale) * 1.25F);
        memcpy(rows + row * tensor_row_bytes(down) + at, &scale, sizeof scale);
    }
    matvec_weights weights = {down->type, down->rows, down->columns, matvec_tile_rows(&dev->traits),
                              .data = rows};
    program_buffer packed = matvec_packed_buffer("W", &weights);
    packed.region = run->layers[layer].down.pieces->weights->region;
    assert_done(buffer_fill(dev, &packed, 0, packed.bytes, &why));
    free(rows);
}

UNIT_TEST(one_wrong_block_scale_is_caught)
{
    const char *types = "q8_0 q4_0 q5_0 q4_k q5_k q6_k";
    for (char type[8]; text_next_word(&types, type, sizeof type);) {
        decoder *run = load_right(small, type, 3);
        spoil_scales(run, 1, small.hidden);
        run_token(run);
        assert_caught(run, "element 128 of layer 1's down projection");
    }
}

UNIT_TEST(a_wrong_scale_is_caught_where_rows_are_sampled)
{
    model_shape large = small;
    large.vocabulary = 1 << 17;
    decoder *run = load_right(large, "q8_0", 3);
    assert_true(model_parameters(&run->net) > 1 << 26);
    spoil_scales(run, 0, 1);
    run_token(run);
    assert_caught(run, "layer 0's down projection");
}

UNIT_TEST(the_other_rotary_convention_is_caught)
{
    for (int halves = 0; halves < 2; halves++) {
        model_shape shape = small;
        shape.rotates_halves = halves;
        decoder *run = load_right(shape, "q4_0", 1);
        run->net.shape.rotates_halves = !halves;
        decoder_move_to(run, 1);
        run->net.shape.rotates_halves = halves;
        for (size_t layer = 0; layer < shape.layers; layer++)
            attention_step(run, layer)->args[ROTATES_HALVES_ARG].value = !halves;
        run_token(run);
        assert_caught(run, "layer 0's cached keys");
    }
}

UNIT_TEST(each_token_uploads_its_rotary_factors)
{
    decoder *run = load_right(small, "q4_0", 3);
    assert_done(region_set(dev, run->turns.region, 0, &why));
    run_token(run);
    assert_done(decoder_check(run, true, &why));
    assert_int_equal(run->exp->program.steps[1].kind, STEP_LAUNCH);
    destroy_decoder(run);
}

static void swap_middle_heads(const program_buffer *buffer)
{
    float heads[3][HEAD];
    region two = region_part(buffer->region, sizeof *heads, 2 * sizeof *heads);
    assert_done(region_read(dev, two, heads, &why));
    memcpy(heads[2], heads[0], sizeof *heads);
    assert_done(region_write(dev, two, heads[1], &why));
}

/* Of four heads on two, h % 2 in place of h / 2 differs for the middle ones. */
UNIT_TEST(a_wrong_head_grouping_is_caught)
{
    decoder *run = load_right(small, "q4_0", 5);
    const decoder_layer *layer = &run->layers[1];
    program_range attention = {.step_count = 1};
    attention.first_step = (size_t)(attention_step(run, 1) - run->exp->program.steps);
    sample times;
    run_token(run);
    swap_middle_heads(layer->qkv);
    assert_done(experiment_time(run->exp, attention, &times, &why));
    swap_middle_heads(layer->qkv);
    swap_middle_heads(layer->attended);
    assert_caught(run, "layer 1's attention");
}

UNIT_TEST(a_cache_written_one_off_is_caught)
{
    for (uint64_t position = 4; position <= 6; position += 2) {
        decoder *run = load_right(small, "q4_0", 5);
        attention_step(run, 1)->args[POSITION_ARG].value = position;
        attention_step(run, 1)->args[attention_step(run, 1)->arg_count - 1].value = position + 1;
        run_token(run);
        assert_caught(run, position < 5 ? "layer 1's cached keys is"
                                        : "layer 1's attention is not finite");
    }
}

static void spoil_cache(const program_buffer *cache, uint64_t kv_head, uint64_t position)
{
    const cache_layout *layout = cache->context;
    uint64_t at = (kv_head * layout->capacity + position) * layout->run;
    assert_done(region_write(dev, region_part(cache->region, 2 * at, 4),
                             (uint16_t[]){0x7000, 0x7000}, &why));
}

UNIT_TEST(a_change_to_another_position_is_caught)
{
    decoder *run = load_right(small, "q4_0", 5);
    run_token(run);
    spoil_cache(run->layers[1].keys, 1, 4);
    assert_caught(run, "layer 1's cached keys changed at position 4");
}

/* So long a cache has attention checked in four of these eight heads. */
UNIT_TEST(a_wrong_stored_key_or_value_is_caught_in_every_head)
{
    decoder *run = load_decoder((setup){{16, 8, 8, 8, 8, 8, .vocabulary = 8}, "f32", 32000});
    run_token(run);
    for (uint64_t i = 0; i < 16; i++) {
        const program_buffer *cache = i % 2 ? run->layers[0].values : run->layers[0].keys;
        program_range attention = {.step_count = 1};
        attention.first_step = (size_t)(attention_step(run, 0) - run->exp->program.steps);
        assert_done(experiment_time(run->exp, attention, &(sample){0}, &why));
        spoil_cache(cache, i / 2, run->position);
        assert_false(decoder_check(run, true, &why));
        assert_contains(why.text,
                        i % 2 ? "layer 0's cached values is" : "layer 0's cached keys is");
    }
    destroy_decoder(run);
}

/* Eager stores the token rightly, and then attention stops one short of it. */
UNIT_TEST(one_position_left_out_of_4096_is_caught)
{
    decoder *run = load_decoder((setup){small, "q4_0", 4096, .eager = true});
    run_token(run);
    assert_done(decoder_check(run, true, &why));
    attention_step(run, 1)->args[POSITION_ARG].value--;
    run_token(run);
    assert_caught(run, "layer 1's attention");
}

UNIT_TEST(a_token_that_is_not_the_greedy_one_is_caught)
{
    decoder *run = load_right(small, "f16", 0);
    run_token(run);
    run->token ^= 1;
    assert_caught(run, "the greedy token is");
}

UNIT_TEST(a_model_that_does_not_fit_is_a_skip_with_both_numbers)
{
    const uint64_t real = dev->traits.memory_bytes;
    json_t *request = json_object();
    decoder *run = memory_zeroed(1, sizeof *run);
    *run = (decoder){experiment_create(dev, NULL, request), .capacity = 8};
    json_decref(request);
    assert_done(model_from_preset("llama-2-7b", &run->net, &why));
    free(model_seed(&run->net, element_named("q4_0"), 1));
    dev->traits.memory_bytes = 1000000000;
    assert_false(decoder_load(run, &why));
    dev->traits.memory_bytes = real;
    assert_int_equal(why.outcome, OUTCOME_SKIPPED);
    assert_contains(why.text, "3721740288");
    assert_contains(why.text, "1000000000");
    assert_int_equal(run->exp->program.buffer_count, 0);
    destroy_decoder(run);
}

UNIT_TEST(a_check_that_the_host_has_no_room_for_is_a_skip_before_loading)
{
    const device_traits real = dev->traits;
    json_t *request = json_object();
    decoder *run = memory_zeroed(1, sizeof *run);
    *run = (decoder){experiment_create(dev, NULL, request), .capacity = UINT64_C(1) << 40};
    json_decref(request);
    assert_done(model_from_preset("tiny", &run->net, &why));
    free(model_seed(&run->net, element_named("q4_0"), 1));
    dev->traits.memory_bytes = UINT64_MAX;
    dev->traits.unified_memory = false;
    assert_false(decoder_load(run, &why));
    dev->traits = real;
    assert_int_equal(why.outcome, OUTCOME_SKIPPED);
    assert_string_equal(why.code, "host_memory");
    assert_int_equal(decoder_check_bytes(run), 12 * run->capacity * HEAD);
    assert_int_equal(run->exp->program.buffer_count, 0);
    destroy_decoder(run);
}

/* The published sizes of those models. */
UNIT_TEST(presets_have_their_models_parameters)
{
    static const struct {
        const char *name;
        uint64_t parameters;
    } sizes[] = {{"qwen2.5-0.5b", 494032768},
                 {"llama-3.2-1b", 1235814400},
                 {"llama-2-7b", 6738415616},
                 {"llama-3.1-8b", 8030261248}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        model net = {0};
        assert_done(model_from_preset(sizes[i].name, &net, &why));
        assert_int_equal(model_parameters(&net), sizes[i].parameters);
        model_close(&net);
    }
}

/* Wavelengths under 2048 positions keep their speed, and those over 8192 lose the whole factor. */
UNIT_TEST(llama_3_slows_its_long_wavelengths)
{
    model net = {0};
    assert_done(model_from_preset("llama-3.2-1b", &net, &why));
    const double expected[] = {1, 1.651329, 3.292262, 9.666729, 32};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(fabs(net.rotary_divisors[14 + i] - expected[i]) < 1e-5);
    model_close(&net);
}

int main(void)
{
    if (!open_device("cpu"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_block_scale_is_caught),
        cmocka_unit_test(a_wrong_scale_is_caught_where_rows_are_sampled),
        cmocka_unit_test(the_other_rotary_convention_is_caught),
        cmocka_unit_test(each_token_uploads_its_rotary_factors),
        cmocka_unit_test(a_wrong_head_grouping_is_caught),
        cmocka_unit_test(a_cache_written_one_off_is_caught),
        cmocka_unit_test(a_change_to_another_position_is_caught),
        cmocka_unit_test(a_wrong_stored_key_or_value_is_caught_in_every_head),
        cmocka_unit_test(one_position_left_out_of_4096_is_caught),
        cmocka_unit_test(a_token_that_is_not_the_greedy_one_is_caught),
        cmocka_unit_test(a_model_that_does_not_fit_is_a_skip_with_both_numbers),
        cmocka_unit_test(a_check_that_the_host_has_no_room_for_is_a_skip_before_loading),
        cmocka_unit_test(presets_have_their_models_parameters),
        cmocka_unit_test(llama_3_slows_its_long_wavelengths),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(dev);
    return failed;
}
