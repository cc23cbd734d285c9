#include "suites/reference.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/vector.h"
#include "gemm/gemm.h"
#include "matvec/matvec.h"
#include "stream/stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#define PIECE ((size_t)1 << 20)
#define THREAD_ELEMENTS ((size_t)1 << 17)
#define ROUNDOFF 0x1p-24
/* A sum of K terms errs by about ROUNDOFF * sqrt(K) * its terms' norm; these multiples of that
 * allow every order of summing and still catch one element in a 2048 product that is 1% off. */
#define FP32_FACTOR 8.0
/* Tensor cores round their sums toward zero, so their error grows with K and not with its root. The
 * factor gains this times sqrt(K): twice the most that an H200 needs. */
#define TENSOR_DRIFT 0.25
/* Of a step: a few roundings of a float of up to MATVEC_X_LEVELS steps come to a third of this. */
#define NEAR_A_TIE 0x1p-12
#define PROBES 2
#define PROBE_STREAM 1000

/* Reads a source from start to end. After a failed read it gives NaN, and `why` has the cause. */
typedef struct float_stream {
    const float_source *source;
    fault *why;
    uint64_t total, next;
    float *piece;
    size_t used, held;
    bool broken;
} float_stream;

static void make_values(const void *context, size_t first, size_t count)
{
    const float_stream *in = context;
    const float_source *from = in->source;
    element_random_values(from->type, from->stream, from->skipped + in->next - in->held + first,
                          count, in->piece + first);
}

static void make_seeded(const float_stream *in, size_t streams, size_t first, size_t count)
{
    for (size_t i = 0; i < streams; i++)
        if (in[i].source->type)
            make_values(&in[i], first, count);
}

/* Moves on to the next piece, but leaves seeded values to make_values. */
static void advance(float_stream *in)
{
    in->used = 0;
    in->held = size_min(PIECE, in->total - in->next);
    const float_source *from = in->source;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a check reads only its own operands
    region part = region_part(from->held, in->next * sizeof(float), in->held * sizeof(float));
    if (!from->type)
        in->broken = in->broken || !region_read(from->dev, part, in->piece, in->why);
    if (in->broken)
        memset(in->piece, 0xff, in->held * sizeof *in->piece);
    in->next += in->held;
}

static void refill(float_stream *in)
{
    advance(in);
    if (in->source->type)
        parallel_for(in->held, THREAD_ELEMENTS, make_values, in);
}

static inline double next(float_stream *in)
{
    if (in->used == in->held)
        refill(in);
    return in->piece[in->used++];
}

/* Written so that a NaN is never close. */
static bool is_close(double found, double expected, double tolerance)
{
    return fabs(found - expected) <= tolerance && isfinite(found);
}

static bool differs(const char *name, uint64_t index, double found, double expected, fault *why)
{
    if (!isfinite(found))
        return fault_wrong(why, "mismatch", "%s[%" PRIu64 "] is not finite, or was never written",
                           name, index);
    return fault_wrong(why, "mismatch", "%s[%" PRIu64 "] is %.9g, not %.9g", name, index, found,
                       expected);
}

/* c = a_scale a + b_scale b, to within `slack` of the terms' sizes. */
typedef struct blend {
    double a_scale, b_scale, slack;
} blend;

static inline bool blend_holds(blend rule, float a, float b, float found)
{
    double left = rule.a_scale * a;
    double right = rule.b_scale * b;
    return fabs(found - (left + right)) <= rule.slack * (fabs(left) + fabs(right));
}

/* The place of the first element that is wrong, or `count`. */
VECTOR_CLONES static size_t first_miss(blend rule, const float *a, const float *b,
                                       const float *found, size_t count)
{
    enum { BLOCK = 64 };
    size_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        uint64_t misses = 0;
        for (size_t i = 0; i < BLOCK; i++)
            misses += blend_holds(rule, a[at + i], b[at + i], found[at + i]) ? 0 : 1;
        if (misses)
            break;
    }
    while (at < count && blend_holds(rule, a[at], b[at], found[at]))
        at++;
    return at;
}

typedef struct blending {
    blend rule;
    const float_stream *a, *b, *result;
    atomic_bool *missed;
} blending;

static void check_run(const void *context, size_t first, size_t count)
{
    const blending *job = context;
    make_seeded(job->a, (size_t)(job->b - job->a) + 1, first, count);
    if (first_miss(job->rule, job->a->piece + first, job->b->piece + first,
                   job->result->piece + first, count) < count)
        *job->missed = true;
}

static bool check_elementwise(const op_problem *problem, float_stream *in, fault *why)
{
    const operation *op = problem->op;
    bool two_inputs = op_operand_count(op) == 3;
    blend rule = {.a_scale = op == &op_scale ? STREAM_SCALAR : 1,
                  .b_scale = op == &op_triad ? STREAM_SCALAR : (float)two_inputs,
                  /* An API may round toward zero, and may or may not fuse. */
                  .slack = op == &op_copy ? 0 : 4 * ROUNDOFF};
    float_stream *result = &in[two_inputs ? 2 : 1];
    const float *a = in[0].piece;
    const float *b = in[two_inputs].piece;
    for (uint64_t first = 0; first < problem->n; first += result->held) {
        for (float_stream *each = in; each <= result; each++)
            advance(each);
        atomic_bool missed = false;
        parallel_for(result->held, THREAD_ELEMENTS, check_run,
                     &(blending){rule, in, &in[two_inputs], result, &missed});
        if (!missed)
            continue;
        size_t at = first_miss(rule, a, b, result->piece, result->held);
        return differs("c", first + at, result->piece[at],
                       rule.a_scale * a[at] + rule.b_scale * b[at], why);
    }
    return true;
}

typedef struct dotting {
    const float_stream *in;
    double (*sums)[2]; /* of each run's terms, and of their squares */
} dotting;

static void dot_run(const void *context, size_t first, size_t count)
{
    const dotting *job = context;
    double sum = 0, squares = 0;
    make_seeded(job->in, 2, first, count);
    for (size_t i = first; i < first + count; i++) {
        const double term = (double)job->in[0].piece[i] * job->in[1].piece[i];
        sum += term;
        squares += term * term;
    }
    job->sums[first / THREAD_ELEMENTS][0] += sum;
    job->sums[first / THREAD_ELEMENTS][1] += squares;
}

static bool check_dot(const op_problem *problem, float_stream *in, fault *why)
{
    double sums[PIECE / THREAD_ELEMENTS][2] = {{0}};
    for (uint64_t first = 0; first < problem->n; first += in->held) {
        advance(&in[0]);
        advance(&in[1]);
        parallel_for(in->held, THREAD_ELEMENTS, dot_run, &(dotting){in, sums});
    }
    double sum = 0, squares = 0;
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        sum += sums[i][0];
        squares += sums[i][1];
    }
    /* No kernel adds a long array in one chain, and allowing for one would hide a lost block. */
    double count = (double)problem->n;
    double chain = fmin(count, fmax(65536, count / 1024));
    double found = next(&in[2]);
    return is_close(found, sum, FP32_FACTOR * ROUNDOFF * sqrt(chain * (squares + sum * sum))) ||
           differs("c", 0, found, sum, why);
}

void reference_round_x(double *x, double *doubt, uint64_t count)
{
    for (uint64_t first = 0; first < count; first += MATVEC_X_RUN) {
        double step = 0;
        for (uint64_t p = first; p < first + MATVEC_X_RUN; p++)
            step = fmax(step, fabs(x[p]) / MATVEC_X_LEVELS);
        for (uint64_t p = first; p < first + MATVEC_X_RUN; p++) {
            double steps = step > 0 ? x[p] / step : 0, tie = floor(steps) + 0.5;
            bool unsure = fabs(steps - tie) < NEAR_A_TIE;
            doubt[p] = unsure ? step / 2 : 0;
            x[p] = step * (unsure ? tie : round(steps));
        }
    }
}

/* What each element of a row is multiplied by, in the sums of a projection. */
typedef struct factors {
    double *along[PROBES], *squared;
} factors;

/* A row's products with two vectors, and that of its squares with a third. */
typedef struct projection {
    double along[PROBES];
    double squares;
    double spread; /* of its magnitudes with the second */
} projection;

/* Zeroed. The caller frees along[0]. */
static bool make_factors(uint64_t length, factors *made, fault *why)
{
    if (!host_has_room(3 * length * sizeof(double), why))
        return false;
    double *all = memory_zeroed(3 * length, sizeof *all);
    *made = (factors){{all, all + length}, all + 2 * length};
    return true;
}

/* Sums side by side, which a compiler can vectorise. Gives how many it took: whole blocks. */
VECTOR_CLONES static size_t project_blocks(const float *values, size_t count, const double *first,
                                           const double *second, const double *squared,
                                           projection *row)
{
    enum { BLOCK = 8 };
    double sums[4][BLOCK] = {{0}};
    size_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) {
            const double value = values[at + i];
            sums[0][i] += value * first[at + i];
            sums[1][i] += value * second[at + i];
            sums[2][i] += value * value * squared[at + i];
            sums[3][i] += fabs(value) * second[at + i];
        }
    }
    for (size_t i = 0; i < BLOCK && at; i++)
        *row = (projection){{row->along[0] + sums[0][i], row->along[1] + sums[1][i]},
                            row->squares + sums[2][i],
                            row->spread + sums[3][i]};
    return at;
}

static projection project_row(float_stream *in, uint64_t length, const factors *by)
{
    projection row = {0};
    for (uint64_t j = 0; j < length; j++) {
        const size_t taken =
            project_blocks(in->piece + in->used, size_min(in->held - in->used, length - j),
                           by->along[0] + j, by->along[1] + j, by->squared + j, &row);
        in->used += taken;
        j += taken;
        if (j == length)
            break;
        const double value = next(in);
        row.along[0] += value * by->along[0][j];
        row.along[1] += value * by->along[1][j];
        row.squares += value * value * by->squared[j];
        row.spread += fabs(value) * by->along[1][j];
    }
    return row;
}

static bool check_matvec(const op_problem *problem, float_stream *in, fault *why)
{
    factors by;
    if (!make_factors(problem->k, &by, why))
        return false;
    double *x = by.along[0], *doubt = by.along[1];
    for (uint64_t p = 0; p < problem->k; p++)
        x[p] = next(&in[1]);
    if (problem->type->format)
        reference_round_x(x, doubt, problem->k);
    for (uint64_t p = 0; p < problem->k; p++)
        by.squared[p] = x[p] * x[p];
    bool right = true;
    for (uint64_t i = 0; right && i < problem->m; i++) {
        const projection row = project_row(&in[0], problem->k, &by);
        const double bias = next(&in[2]), sum = bias + row.along[0];
        const double squares = bias * bias + row.squares + sum * sum;
        double found = next(&in[3]);
        double bound = FP32_FACTOR * ROUNDOFF * sqrt((double)problem->k * squares);
        right = is_close(found, sum, bound + row.spread) || differs("y", i, found, sum, why);
    }
    free(x);
    return right;
}

/* The first probe is of ±1. The second has magnitudes from 0.5 to 1, since two columns that
 * changed places get past the first half of the time. */
static void set_probes(const factors *probes, uint64_t length, uint64_t seed)
{
    for (uint64_t j = 0; j < length; j++) {
        float drawn[PROBES];
        random_floats(random_stream(seed, PROBE_STREAM), PROBES * j, PROBES, drawn);
        probes->along[0][j] = copysignf(1, drawn[0]);
        probes->along[1][j] = copysignf(0.5F + fabsf(drawn[1]) / 2, drawn[1]);
        probes->squared[j] = 1;
    }
}

static bool check_gemm_row(const op_problem *problem, uint64_t i, projection expected,
                           projection found, fault *why)
{
    if (!isfinite(found.squares))
        return fault_wrong(why, "mismatch",
                           "row %" PRIu64 " of C has a value that is not finite or was never "
                           "written",
                           i);
    double factor = FP32_FACTOR;
    if (problem->type != ELEMENT_F32)
        factor += TENSOR_DRIFT * sqrt((double)problem->k);
    double bound =
        factor * ROUNDOFF * sqrt((double)problem->k * (expected.squares + found.squares));
    for (int probe = 0; probe < PROBES; probe++)
        if (!is_close(found.along[probe], expected.along[probe], bound))
            return fault_wrong(why, "mismatch",
                               "row %" PRIu64 " of C is off by %.3g along a random direction; "
                               "rounding explains %.3g",
                               i, fabs(found.along[probe] - expected.along[probe]), bound);
    return true;
}

/* In O(n²): for random x, C x must equal A (B x). */
static bool check_gemm(const op_problem *problem, float_stream *in, uint64_t seed, fault *why)
{
    factors probes = {0}, b_rows = {0};
    bool right = make_factors(problem->n, &probes, why) && make_factors(problem->k, &b_rows, why);
    if (right)
        set_probes(&probes, problem->n, seed);
    for (uint64_t p = 0; right && p < problem->k; p++) {
        const projection row = project_row(&in[1], problem->n, &probes);
        for (int probe = 0; probe < PROBES; probe++)
            b_rows.along[probe][p] = row.along[probe];
        b_rows.squared[p] = row.squares;
    }
    for (uint64_t i = 0; right && i < problem->m; i++) {
        const projection expected = project_row(&in[0], problem->k, &b_rows);
        right = check_gemm_row(problem, i, expected, project_row(&in[2], problem->n, &probes), why);
    }
    free(b_rows.along[0]);
    free(probes.along[0]);
    return right;
}

/* The next element of C in units of `1 / scale`. False if it is no whole number of them. */
static bool next_whole(float_stream *in, bool is_integer, double scale, int64_t *whole)
{
    double value = next(in) * scale;
    if (is_integer) {
        int32_t bits;
        memcpy(&bits, &in->piece[in->used - 1], sizeof bits);
        value = bits;
    }
    *whole = fabs(value) < 0x1p62 ? (int64_t)value : 0;
    return (double)*whole == value;
}

/* The same without rounding, modulo 2^64, for the 8-bit types. Their B is n by k. */
static bool check_exact_gemm(const op_problem *problem, float_stream *in, uint64_t seed, fault *why)
{
    if (!host_has_room(problem->k * sizeof(uint64_t), why))
        return false;
    bool is_integer = problem->type->kind == 'i';
    double scale = is_integer ? 1 : ELEMENT_F8_STEPS;
    uint64_t probe = random_stream(seed, PROBE_STREAM);
    uint64_t *b_along = memory_zeroed(problem->k, sizeof *b_along);
    for (uint64_t j = 0; j < problem->n; j++) {
        uint64_t x = random_bits(probe, j);
        for (uint64_t p = 0; p < problem->k; p++)
            b_along[p] += (uint64_t)(int64_t)(next(&in[1]) * scale) * x;
    }
    bool right = true;
    for (uint64_t i = 0; right && i < problem->m; i++) {
        uint64_t expected = 0, found = 0;
        for (uint64_t p = 0; p < problem->k; p++)
            expected += (uint64_t)(int64_t)(next(&in[0]) * scale) * b_along[p];
        for (uint64_t j = 0; right && j < problem->n; j++) {
            int64_t whole;
            right = next_whole(&in[2], is_integer, scale * scale, &whole);
            found += (uint64_t)whole * random_bits(probe, j);
        }
        right =
            (right && found == expected) ||
            fault_wrong(why, "mismatch",
                        "row %" PRIu64 " of C is not the exact product, or was never written", i);
    }
    free(b_along);
    return right;
}

static bool check(const op_problem *problem, float_stream *in, uint64_t seed, fault *why)
{
    if (problem->op == &op_gemm && gemm_transposes_b(problem->type))
        return check_exact_gemm(problem, in, seed, why);
    if (problem->op == &op_gemm)
        return check_gemm(problem, in, seed, why);
    if (problem->op == &op_matvec)
        return check_matvec(problem, in, why);
    return problem->op == &op_dot ? check_dot(problem, in, why)
                                  : check_elementwise(problem, in, why);
}

bool reference_check(const op_problem *problem, const float_source *sources, uint64_t seed,
                     fault *why)
{
    size_t count = op_operand_count(problem->op);
    fault unread;
    float_stream in[OP_MAX_OPERANDS] = {{0}};
    float *pieces = memory_scratch(count * PIECE * sizeof *pieces);
    for (size_t i = 0; i < count; i++)
        in[i] = (float_stream){&sources[i], &unread, op_operand_elements(problem, i),
                               .piece = pieces + i * PIECE};
    bool right = check(problem, in, seed, why);
    for (size_t i = 0; i < count; i++) {
        if (in[i].broken) {
            *why = unread;
            right = false;
        }
    }
    return right;
}
