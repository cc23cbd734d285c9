/* A decode case in its worker. */
#include "suites/decode/decode.h"

#include "attention/attention.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "runner/child.h"
#include "suites/decode/decoder.h"

#include <inttypes.h>
#include <math.h>

#define LISTED_LOGITS 5
#define TOKENS_A_STEP 5     /* that must fit in `timeout`, besides a prompt's */
#define LITTLE_FLOPS 0x1p25 /* in a token: any device does so few in good time */

typedef struct decode_case {
    decoder run;
    prompt given; /* empty in later workers, whose row has the first's tokens */
    stopwatch token;
} decode_case;

static bool measure(experiment *exp, sample *out, fault *why)
{
    decode_case *state = exp->state;
    return decoder_step(&state->run, &state->token, out, why);
}

static bool verify(experiment *exp, fault *why)
{
    const decode_case *state = exp->state;
    return decoder_check(&state->run, true, why);
}

static void release(experiment *exp)
{
    decode_case *state = exp->state;
    stopwatch_clear(exp->device, &state->token);
    decoder_clear(&state->run);
}

static bool make_batch(experiment *exp, const program *steps, stopwatch *out, fault *why)
{
    return program_batch(exp->device, steps, (program_range){0}, (batch_options){.mode = exp->mode},
                         out, why);
}

/* ---- The prompt ---- */

static bool step_at(decoder *run, uint64_t position, fault *why)
{
    program steps = {0};
    stopwatch batch = {0};
    sample ignored;
    decoder_move_to(run, position);
    bool ran = decoder_add_steps(run, &steps, why) && make_batch(run->exp, &steps, &batch, why) &&
               decoder_step(run, &batch, &ignored, why);
    stopwatch_clear(run->exp->device, &batch);
    program_destroy(run->exp->device, &steps);
    child_renew_timeout();
    return ran;
}

/* Adds the token, and its largest logits as [id, logit]. */
static bool record_token(const decoder *run, fault *why)
{
    const uint64_t count = run->net.shape.vocabulary;
    float *logits = memory_zeroed(count, sizeof *logits);
    bool read = region_read(run->exp->device, run->logits->region, logits, why);
    json_t *largest = json_array();
    for (uint64_t n = 0; read && n < size_min(LISTED_LOGITS, count); n++) {
        uint64_t best = 0;
        for (uint64_t i = 1; i < count; i++)
            best = logits[i] > logits[best] ? i : best;
        json_array_append_new(largest,
                              json_pack("[If]", (json_int_t)best, round(logits[best] * 1e5) / 1e5));
        logits[best] = -INFINITY;
    }
    json_t *chosen = run->exp->row.chosen;
    json_array_append_new(json_ensure(chosen, "tokens", JSON_ARRAY),
                          json_integer((json_int_t)run->token));
    json_array_append_new(json_ensure(chosen, "logits", JSON_ARRAY), largest);
    free(logits);
    return read;
}

static uint64_t prompt_steps(const prompt *given)
{
    return given->count ? given->count + DECODE_GREEDY_TOKENS - 1 : 0;
}

/* From an empty cache, whatever `context` is, and outside the timing. */
static bool follow_prompt(decoder *run, const prompt *given, fault *why)
{
    for (uint64_t position = 0; position < prompt_steps(given); position++) {
        if (position < given->count)
            run->token = given->tokens[position];
        if (!step_at(run, position, why) ||
            (position + 1 >= given->count && !record_token(run, why)))
            return false;
    }
    if (!decoder_check(run, false, why))
        return false;
    decoder_move_to(run, run->context);
    return decoder_reset_caches(run, why);
}

static bool vet(experiment *exp, fault *why)
{
    decode_case *state = exp->state;
    return decoder_measure_split(&state->run, why) &&
           (!state->given.count || follow_prompt(&state->run, &state->given, why));
}

/* ---- Setting up ---- */

static bool open_file(const experiment *exp, const char *path, model *net, fault *why)
{
    bool opened = model_from_path(path, net, why);
    char *hash = text_format("%016" PRIx64, net->hash);
    bool same = opened && json_text_is(exp->params, "hash", hash);
    free(hash);
    return same || fault_fail(why, "input", "the file of %s changed or vanished during the run",
                              json_get_text(exp->params, "model"));
}

static bool open_model(experiment *exp, model *net, fault *why)
{
    const char *path = json_get_text(exp->attachment, "path");
    if (!(path ? open_file(exp, path, net, why)
               : model_from_preset(json_get_text(exp->params, "model"), net, why)))
        return false;
    const element_type *type = element_named(json_get_text(exp->params, "type"));
    char *changes = type ? model_seed(net, type, exp->seed) : NULL;
    if (changes)
        row_note(&exp->row, "fallback", "%s", changes);
    free(changes);
    return true;
}

/* Those of one layer and of attention, which have most of a token's kernels. */
void decode_list_candidates(experiment *exp)
{
    model net = {0};
    fault ignored;
    if (open_model(exp, &net, &ignored)) {
        const model_shape *shape = &net.shape;
        const uint64_t context = json_get_count(exp->params, "context");
        const matvec_layer layer = {net.tensors[EMBEDDING].type, shape->inner,
                                    .columns = shape->hidden};
        const attention_problem attention = {shape->heads, shape->kv_heads, shape->head_size,
                                             context, .capacity = context + 1};
        matvec_plan_layer(&exp->device->traits, &layer, &exp->candidates);
        attention_plan(&exp->device->traits, &attention, &exp->candidates);
    }
    model_close(&net);
}

/* Each weight once, in its format, but only a row of the embedding; and the cache that it sees. */
static work_count work_of(const decoder *run)
{
    const model *net = &run->net;
    const model_shape *shape = &net->shape;
    double seen = (double)(shape->layers * (run->context + 1) * shape->head_size);
    work_count work = {1, 4 * seen * (double)shape->heads, 4 * seen * (double)shape->kv_heads};
    work.bytes += (double)tensor_row_bytes(&net->tensors[EMBEDDING]);
    for (size_t i = shape->tied ? 0 : EMBEDDING + 1; i < net->tensor_count; i++) {
        const tensor *each = &net->tensors[i];
        work.flops += 2 * (double)(each->rows * each->columns);
        work.bytes += each->rows ? (double)(each->rows * tensor_row_bytes(each)) : 0;
    }
    return work;
}

static void describe(experiment *exp, const decoder *run)
{
    exp->row.work = work_of(run);
    double launches = 0;
    for (size_t i = 0; i < exp->program.step_count; i++)
        launches += exp->program.steps[i].kind == STEP_LAUNCH;
    row_set_metric(&exp->row, "launches", launches, "calls", NULL);
    device_describe_kernel(exp->device, exp->program.steps[1].kernel, exp->row.chosen);
    row_note(&exp->row, "repacked",
             "the weights are repacked before their upload; rates count the format's bytes");
    experiment_note_cache(exp, (uint64_t)exp->row.work.bytes);
}

/* From the first step that reads `first` to the last that reads `last`. */
static program_range steps_between(const program *steps, const program_buffer *first,
                                   const program_buffer *last)
{
    size_t from = steps->step_count, to = 0;
    for (size_t i = 0; i < steps->step_count; i++) {
        for (size_t arg = 0; arg < steps->steps[i].arg_count; arg++) {
            from = steps->steps[i].args[arg].buffer == first ? size_min(from, i) : from;
            to = steps->steps[i].args[arg].buffer == last ? i : to;
        }
    }
    return (program_range){.first_step = from, .step_count = to + 1 - from};
}

/* Adds the time of so many such ranges. A first run may compile, so a slow one is tried again. */
static bool add_time(experiment *exp, program_range range, double count, double allowed,
                     double *seconds, fault *why)
{
    double more = INFINITY;
    for (int tries = 0; tries < 2 && more > allowed; tries++) {
        sample times;
        if (!experiment_time(exp, range, &times, why))
            return false;
        child_renew_timeout();
        more = times.host_ns * 1e-9 * count;
    }
    *seconds += more;
    return true;
}

/* A software device may need minutes for a large model's token. The first layer tells, with the
 * first piece of the logits, which may be most of a shallow model's work. */
static bool has_time(experiment *exp, const decode_case *state, fault *why)
{
    const decoder *run = &state->run;
    const projection *down = &run->layers[0].down;
    const piece *output = run->to_logits.pieces;
    program_range layer =
        steps_between(&exp->program, run->host_input, down->pieces[down->count - 1].weights);
    program_range logits = steps_between(&exp->program, output->weights, output->weights);
    double pieces = (double)run->net.shape.vocabulary / (double)output->layer.rows;
    double tokens = (double)(TOKENS_A_STEP + prompt_steps(&state->given));
    double timeout = json_get_real(exp->request, "timeout"), seconds = 0;
    const device_traits *traits = &exp->device->traits;
    double allowed = fmin(timeout / tokens, device_longest_work_s(traits));
    /* Half each, so that neither's compiling can tip the sum over. */
    if (!add_time(exp, layer, (double)run->net.shape.layers, allowed / 2, &seconds, why) ||
        (seconds <= allowed && !add_time(exp, logits, pieces, allowed / 2, &seconds, why)))
        return false;
    if (tokens * seconds > timeout)
        return fault_skip(why, "time_limit",
                          "its first layer predicts %s for %.0f tokens; timeout is %s",
                          text_seconds(tokens * seconds).text, tokens, text_seconds(timeout).text);
    return device_within_watchdog(traits, seconds, "its first layer predicts", why);
}

bool decode_prepare(experiment *exp, fault *why)
{
    decode_case *state = experiment_state(exp, sizeof *state);
    exp->measure = measure;
    exp->vet = vet;
    exp->verify = verify;
    exp->release = release;

    decoder *run = &state->run;
    prompt_read(json_get_text(exp->params, "prompt"), &state->given);
    run->exp = exp;
    run->fused = json_text_is(exp->params, "variant", "fused");
    run->context = json_get_count(exp->params, "context");
    /* A spare position shows a write past the token's, and keys' stripes start on 128 bytes. */
    run->capacity = size_round_up(size_max(run->context + 1, prompt_steps(&state->given)) + 1, 8);
    if (exp->decided)
        state->given.count = 0;
    if (!open_model(exp, &run->net, why) || !decoder_load(run, why) ||
        !decoder_add_steps(run, &exp->program, why))
        return false;
    run->token = exp->seed % run->net.shape.vocabulary;
    describe(exp, run);
    return (exp->decided || exp->row.work.flops <= LITTLE_FLOPS || has_time(exp, state, why)) &&
           make_batch(exp, &exp->program, &state->token, why);
}
