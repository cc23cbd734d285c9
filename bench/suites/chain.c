/* Runs of small dependent operations, as an eager tensor framework issues them. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "gemm/gemm.h"
#include "report/view.h"
#include "runner/suite.h"
#include "stream/stream.h"
#include "suites/operands.h"
#include "suites/reference.h"

#include <math.h>

#define MAX_OPERATIONS 65536
/* The pattern has three results, and a longer chain writes them again in turn. */
#define RESULTS 3
/* After the first operation, operands repeat with this period: see add_operation. */
#define PERIOD 6

static const key_spec keys[] = {
    {.name = "op",
     .type = KEY_CHOICE,
     .choices = "add matmul",
     .fallback = "add, matmul",
     .help = "the operation that is chained"},
    {.name = "size",
     .type = KEY_SHAPE,
     .flags = KEY_LABELLED | KEY_LOOSE_SHAPE,
     .dimensions = 3,
     .fallback = "1000",
     .help = "floats to add, or the side of the matrices (default 100)"},
    {.name = "length",
     .type = KEY_COUNT,
     .max = MAX_OPERATIONS,
     .fallback = "1, 3",
     .help = "operations in a chain"},
    {.name = "chains",
     .type = KEY_COUNT,
     .max = MAX_OPERATIONS,
     .fallback = "1",
     .help = "chains before the finish"},
    {.name = "finish",
     .type = KEY_CHOICE,
     .choices = "sync readback readback-each",
     .fallback = "sync",
     .help = "one wait, a download of the last result, or a download after every operation"},
    {.name = "output",
     .type = KEY_CHOICE,
     .choices = "reuse fresh",
     .fallback = "reuse",
     .help = "fresh allocates each result inside the timed work; direct mode only"},
    {0},
};

typedef enum finish { FINISH_SYNC, FINISH_READBACK, FINISH_READBACK_EACH } finish;

typedef struct chain {
    op_problem problem;
    uint64_t length, total; /* operations in a chain, and in a unit of work */
    finish finish;
    size_t steps_between_waits;
    const program_buffer *inputs[2], *results[RESULTS], *readback;
    program_buffer *fresh;         /* a result for each operation; NULL when they are reused */
    stopwatch watches[1 + PERIOD]; /* for readback-each on reused results */
} chain;

/* ---- Planning ---- */

static op_problem problem_of(const json_t *params)
{
    uint64_t size = json_get_count(params, "size");
    if (json_text_is(params, "op", "add"))
        return op_on_arrays(&op_add, size);
    return (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, size, size, size};
}

static uint64_t operations_of(const json_t *params)
{
    return size_mul(json_get_count(params, "length"), json_get_count(params, "chains"));
}

/* People write a matrix as 100x100, so the key takes a shape, and params get one number. */
static draft_verdict refine_size(case_draft *draft)
{
    bool matmul = json_text_is(draft->params, "op", "matmul");
    uint64_t numbers[3];
    unsigned count = shape_read(json_get_text(draft->params, "size"), numbers);
    if (count > 1 && !matmul)
        return draft_reject(draft, DRAFT_OMIT, "size",
                            "add takes a number of elements, not a shape");
    for (unsigned i = 1; i < count; i++) {
        if (numbers[i] != numbers[0])
            return draft_reject(draft, DRAFT_ERROR, "size", "a chain's matrices must be square");
    }
    bool given = json_object_get(draft->given, "size");
    json_set_count(draft->params, "size", matmul && !given ? 100 : numbers[0]);
    return DRAFT_KEEP;
}

static draft_verdict refine(case_draft *draft)
{
    if (operations_of(draft->params) > MAX_OPERATIONS)
        return draft_reject(draft, DRAFT_ERROR, "chains",
                            "chains times length may be at most 65536");
    if (json_text_is(draft->params, "output", "fresh") &&
        json_text_is(draft->params, "mode", "replay"))
        return draft_reject(draft, DRAFT_OMIT, "output",
                            "fresh outputs need mode = direct: a replay's buffers are fixed");
    return refine_size(draft);
}

static work_count work(const json_t *params)
{
    op_problem problem = problem_of(params);
    work_count one = operands_work(&problem);
    double count = (double)operations_of(params);
    return (work_count){.ops = count, .flops = count * one.flops, .bytes = count * one.bytes};
}

static bool fits(const device_traits *traits, const json_t *params, fault *why)
{
    op_problem problem = problem_of(params);
    return op_fits(traits, &problem, why);
}

static bool shrink(json_t *params)
{
    uint64_t size = json_get_count(params, "size");
    if (!json_text_is(params, "op", "matmul"))
        return operands_shrink_count(params);
    if (size <= 256)
        return false;
    json_set_count(params, "size", size / 2);
    return true;
}

/* ---- The operations; `index` counts them through all chains ---- */

static size_t slot_of(const chain *state, uint64_t index)
{
    return index % state->length % RESULTS;
}

static const program_buffer *result_of(const chain *state, uint64_t index)
{
    return state->fresh ? &state->fresh[index] : state->results[slot_of(state, index)];
}

static void add_operation(const chain *state, uint64_t index, const program *steps, program *out)
{
    const program_buffer *a = state->inputs[0], *b = state->inputs[1];
    const program_buffer *bound[] = {a, b, result_of(state, index)};
    uint64_t place = index % state->length;
    if (state->problem.op == &op_add) {
        bound[0] = place ? result_of(state, index - 1) : a;
        bound[1] = place % 2 ? a : b;
    } else if (place % RESULTS == 2) {
        bound[0] = result_of(state, index - 2);
        bound[1] = result_of(state, index - 1);
    } else if (place % RESULTS == 1) {
        /* Back to the inputs, since products of products would soon overflow. */
        bound[0] = b;
        bound[1] = a;
    }
    program_append(out, steps, bound);
    bool last = index + 1 == state->total;
    if (state->finish == FINISH_READBACK_EACH || (state->finish == FINISH_READBACK && last))
        program_add_copy(out, bound[2], state->readback);
}

/* The steps from that operation to the next wait. */
static program_range range_from(const chain *state, uint64_t index)
{
    return (program_range){.first_step = index * state->steps_between_waits,
                           .step_count = state->steps_between_waits};
}

/* Adds the batch's times to `sum`, and those of the `setup_ns` that went before it. */
static bool run_and_add(experiment *exp, const stopwatch *watch, uint64_t setup_ns, sample *sum,
                        fault *why)
{
    sample times;
    if (!stopwatch_run(exp->device, watch, exp->wait, &times, why))
        return false;
    sum->host_ns += (double)setup_ns + times.host_ns;
    sum->submit_ns += (double)setup_ns + times.submit_ns;
    return true;
}

static bool measure_each(experiment *exp, sample *out, fault *why)
{
    const chain *state = exp->state;
    out->host_ns = out->submit_ns = 0;
    for (uint64_t index = 0; index < state->total; index++) {
        uint64_t place = index % state->length;
        const stopwatch *step = &state->watches[place ? 1 + (place - 1) % PERIOD : 0];
        if (!run_and_add(exp, step, 0, out, why))
            return false;
    }
    return true;
}

/* ---- Fresh outputs ---- */

static bool run_fresh(experiment *exp, uint64_t first, uint64_t count, sample *sum, fault *why)
{
    chain *state = exp->state;
    uint64_t start = clock_ns();
    for (uint64_t index = first; index < first + count; index++) {
        if (!device_alloc(exp->device, state->inputs[0]->bytes, GPURUN_MEMORY_DEVICE,
                          &state->fresh[index].region.span, NULL, why))
            return false;
    }
    const uint64_t allocating = clock_ns() - start;
    /* Listing and checking the commands is gpurun's work. Binding them is the API's. */
    stopwatch watch = {0};
    const batch_options options = {.mode = exp->mode, .checked = true};
    bool ok = program_record(exp->device, &exp->program, range_from(state, first), &watch.commands,
                             why) &&
              device_check_commands(exp->device, &watch.commands, why);
    start = clock_ns();
    ok = ok && stopwatch_ready(exp->device, &watch, options, why) &&
         run_and_add(exp, &watch, allocating + clock_ns() - start, sum, why);
    stopwatch_clear(exp->device, &watch);
    return ok;
}

/* Moves the last results to where `verify` looks, and leaves no answer in recycled memory. */
static bool keep_fresh_results(experiment *exp, fault *why)
{
    const chain *state = exp->state;
    command_list commands = {0};
    for (uint64_t back = size_min(state->length, RESULTS); back > 0; back--) {
        uint64_t index = state->total - back;
        gpurun_span fresh = state->fresh[index].region.span;
        commands_copy(&commands, fresh, state->results[slot_of(state, index)]->region.span);
        commands_fill(&commands, fresh, UINT32_MAX);
    }
    bool ok = device_run(exp->device, &commands, why);
    commands_clear(&commands);
    return ok;
}

static bool measure_fresh(experiment *exp, sample *out, fault *why)
{
    chain *state = exp->state;
    uint64_t between_waits = state->finish == FINISH_READBACK_EACH ? 1 : state->total;
    out->host_ns = out->submit_ns = 0;
    bool ok = true;
    for (uint64_t first = 0; ok && first < state->total; first += between_waits)
        ok = run_fresh(exp, first, between_waits, out, why);
    ok = ok && keep_fresh_results(exp, why);
    for (uint64_t index = 0; index < state->total; index++)
        buffer_unload(exp->device, &state->fresh[index]);
    return ok;
}

/* ---- Inputs and checks ---- */

/* Odd multiples of a step so coarse that every sum along the chain is exact. */
static void fill_terms(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    const chain *state = buffer->context;
    float *terms = out;
    random_floats(buffer->stream, first, count, terms);
    float steps = ldexpf(1, 22 - ilogb((double)state->length + 1));
    for (size_t i = 0; i < count; i++)
        terms[i] = (floorf(terms[i] * steps) + 0.5F) / steps;
}

static void fill_sums(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    const chain *state = buffer->context;
    uint64_t times_a = 1 + state->length / 2;
    uint64_t times_b = (state->length + 1) / 2;
    float *a = out;
    float *b = memory_zeroed(count, sizeof *b);
    fill_terms(state->inputs[0], first, count, a);
    fill_terms(state->inputs[1], first, count, b);
    for (size_t i = 0; i < count; i++)
        a[i] = (float)((double)times_a * a[i] + (double)times_b * b[i]);
    free(b);
}

/* C3 is checked against C1 and C2 as the device made them, once those have passed. */
static bool check_product(experiment *exp, size_t slot, const program_buffer *result, fault *why)
{
    const chain *state = exp->state;
    float_source sources[3] = {[2] = {.dev = exp->device, .held = result->region}};
    for (size_t i = 0; i < 2; i++)
        sources[i] = slot < 2
                         ? source_of_input(state->inputs[i ^ slot])
                         : (float_source){.dev = exp->device, .held = state->results[i]->region};
    return reference_check(&state->problem, sources, exp->seed, why);
}

static bool verify(experiment *exp, fault *why)
{
    const chain *state = exp->state;
    size_t last = slot_of(state, state->total - 1);
    const program_buffer *result = state->readback ? state->readback : state->results[last];
    if (state->problem.op == &op_add)
        return buffer_check(exp->device, result, why);
    for (size_t slot = 0; slot < size_min(state->length, RESULTS); slot++) {
        if (!check_product(exp, slot, state->results[slot], why))
            return false;
    }
    return !state->readback || check_product(exp, last, result, why);
}

/* ---- Setting up ---- */

static void release(experiment *exp)
{
    chain *state = exp->state;
    for (size_t i = 0; i < COUNT_OF(state->watches); i++)
        stopwatch_clear(exp->device, &state->watches[i]);
    free(state->fresh);
}

static bool prepare_buffers(experiment *exp, chain *state, fault *why)
{
    for (size_t i = 0; i < COUNT_OF(state->inputs); i++) {
        program_buffer input = operands_buffer(exp, &state->problem, i);
        input.fill = state->problem.op == &op_add ? fill_terms : fill_random;
        input.context = state;
        state->inputs[i] = experiment_buffer(exp, input, why);
        if (!state->inputs[i])
            return false;
    }
    program_buffer result = {"the chain's result", ELEMENT_F32,      state->inputs[0]->bytes,
                             .fill = fill_sums,    .context = state, .output = true};
    for (size_t i = 0; i < size_min(state->length, RESULTS); i++) {
        state->results[i] = experiment_buffer(exp, result, why);
        if (!state->results[i])
            return false;
    }
    if (state->finish == FINISH_SYNC)
        return true;
    result.memory = MEMORY_PAGEABLE;
    state->readback = experiment_buffer(exp, result, why);
    return state->readback;
}

static bool prepare_steps(experiment *exp, chain *state, fault *why)
{
    const program_buffer *first[] = {state->inputs[0], state->inputs[1], state->results[0]};
    const program *steps = experiment_choose(exp, NULL, first, why);
    if (!steps)
        return false;
    if (json_text_is(exp->params, "output", "fresh"))
        state->fresh = memory_zeroed(state->total, sizeof *state->fresh);
    for (uint64_t index = 0; index < state->total; index++) {
        if (state->fresh)
            state->fresh[index].unguarded = true;
        add_operation(state, index, steps, &exp->program);
    }
    state->steps_between_waits =
        exp->program.step_count /
        (state->finish == FINISH_READBACK_EACH ? size_max(state->total, 1) : 1);
    return program_load(exp->device, &exp->program, NULL, why);
}

static bool prepare_timing(experiment *exp, chain *state, fault *why)
{
    if (state->fresh) {
        exp->measure = measure_fresh;
        uint64_t page_bytes = size_round_up(state->inputs[0]->bytes, 4 * KIB);
        return device_has_room(exp->device, size_mul(state->total, page_bytes),
                               GPURUN_MEMORY_DEVICE, why);
    }
    if (state->finish != FINISH_READBACK_EACH)
        return true;
    exp->measure = measure_each;
    for (size_t place = 0; place < size_min(state->length, COUNT_OF(state->watches)); place++) {
        if (!program_batch(exp->device, &exp->program, range_from(state, place),
                           (batch_options){.mode = exp->mode}, &state->watches[place], why))
            return false;
    }
    return true;
}

static finish finish_of(const json_t *params)
{
    if (json_text_is(params, "finish", "sync"))
        return FINISH_SYNC;
    return json_text_is(params, "finish", "readback") ? FINISH_READBACK : FINISH_READBACK_EACH;
}

static bool prepare(experiment *exp, fault *why)
{
    chain *state = experiment_state(exp, sizeof *state);
    state->problem = problem_of(exp->params);
    state->length = json_get_count(exp->params, "length");
    state->total = operations_of(exp->params);
    state->finish = finish_of(exp->params);
    exp->verify = verify;
    bool fresh = json_text_is(exp->params, "output", "fresh");
    uint64_t arrays = 2 + (fresh ? state->total : size_min(state->length, RESULTS));
    json_set_count(exp->row.chosen, "working_set",
                   size_mul(arrays, op_operand_bytes(&state->problem, 0)));
    exp->release = release;
    /* A read-back is partly the host's work, which the device's clock would miss. */
    exp->host_only = state->finish != FINISH_SYNC;
    return operands_plan(exp, &state->problem, why) && prepare_buffers(exp, state, why) &&
           prepare_steps(exp, state, why) && prepare_timing(exp, state, why);
}

static const view_column columns[] = {
    {"complete/chain", .what = SHOW_TIME, .per = "chains"},
    {"submit/chain", .what = SHOW_SUBMIT_TIME, .per = "chains"},
    {"complete/op", .what = SHOW_TIME_PER_OP},
    {"submit/op", .what = SHOW_SUBMIT_TIME_PER_OP},
    {0},
};

static const char *size_unit(const result_row *row)
{
    return json_text_is(row->params, "op", "add") ? "floats" : NULL;
}

static const suite_view view = {
    .columns = columns,
    .caption =
        "Submit is the host's time until the calls return; complete ends when the work is done.",
    .size_unit = size_unit,
    .roofline = ROOFLINE_RATED_BY_LEVELS,
};

const suite suite_chain = {
    .name = "chain",
    .summary = "runs of small dependent operations, as an eager tensor framework issues them",
    .details =
        "One unit of work is `chains` runs of `length` operations, and then the finish. add is "
        "c = a + b, d = c + a, e = d + b, and goes on adding a and b in turn. matmul is C1 = A B, "
        "C2 = B A, C3 = C1 C2, and then starts again from A and B, so that values stay finite. "
        "Every operation waits for the one before. readback downloads the last result to "
        "pageable memory; readback-each downloads every operation's, and waits for each. Fresh "
        "outputs are allocated inside the timed work, one an operation, and freed after the "
        "clock has stopped; the alloc suite times that.\n"
        "\n"
        "add's inputs are chosen so that every sum is exact, and the last result must match bit "
        "for bit. Each of matmul's three products is checked against a double-precision "
        "reference.\n"
        "\n"
        "Submit time ends when the submitting calls have returned: it is what a stopwatch shows "
        "around asynchronous calls with no wait, and is not the cost of the work. Host time ends "
        "when the host knows that the work is done. Times are for the whole unit; per chain is "
        "that over `chains`, and per operation that over `chains` x `length`. Only rows with "
        "finish = sync and reused outputs have a device time.",
    .method = 1,
    .rates_on_host = true,
    .keys = keys,
    .view = &view,
    .refine = refine,
    .work = work,
    .fits = fits,
    .shrink = shrink,
    .prepare = prepare,
};
