#include "native_run.h"

#include "argmax/argmax.h"
#include "attention/attention.h"
#include "rms_norm/rms_norm.h"
#include "swiglu/swiglu.h"

#include <math.h>

static const device_traits traits = {.formats = "native", .compute_units = 3};

static void require_close(double found, double expected, const char *what)
{
    require(fabs(found - expected) <= 1e-4 * (1 + fabs(expected)), what);
}

static void run_first(candidate_list *list, const guarded *operands)
{
    run_candidate(&list->items[0], operands);
    candidates_clear(list);
}

static void check_vectors(size_t count)
{
    guarded operands[] = {random_input(count), random_input(count), guard(4 * count, 1)};
    const float *x = operands[0].floats, *by = operands[1].floats, *y = operands[2].floats;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += x[i] * x[i];
    candidate_list list = {0};
    rms_norm_plan(&traits, count, 0.5F, &list);
    run_first(&list, operands);
    for (size_t i = 0; i < count; i++)
        require_close(y[i], by[i] * x[i] / sqrt(squares / (double)count + 0.5), "the norm");

    swiglu_plan(&traits, count, &list);
    run_first(&list, operands);
    for (size_t i = 0; i < count; i++)
        require_close(y[i], by[i] * x[i] / (1 + expf(-x[i])), "the gate");

    release(operands[1]);
    operands[1] = guard(argmax_leader_count(count) * sizeof(argmax_leader), 1);
    operands[0].floats[count - 1] = operands[0].floats[count / 2] = 8;
    argmax_plan(&traits, count, &list);
    run_first(&list, operands);
    size_t place = (size_t)argmax_pick((void *)operands[1].floats, count).place;
    require(place == count / 2, "the first of the largest");
    for (size_t i = 0; i < 3; i++)
        release(operands[i]);
}

enum { HEADS = 4, KV_HEADS = 2, SIZE = 88, QKV = (HEADS + 2 * KV_HEADS) * SIZE };

/* By a quarter turn, which keeps whole numbers whole. */
static double turned(const float *head, size_t i)
{
    return i % 2 ? head[i - 1] : -head[i + 1];
}

static guarded random_cache(const attention_problem *problem)
{
    size_t count = problem->capacity * KV_HEADS * SIZE;
    guarded values = random_input(count), cache = guard(2 * count, 1);
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)cache.floats)[i] = half_from_float(values.floats[i] / 16);
    release(values);
    return cache;
}

/* Of the keys or the values; the token's own come from its input. */
static double cached(const attention_problem *problem, const guarded *operands, int cache,
                     size_t kv_head, size_t position, size_t i)
{
    const uint16_t *halves = (const uint16_t *)operands[cache].floats;
    double stored = half_to_float(halves[(kv_head * problem->capacity + position) * SIZE + i]);
    const float *own = operands[ATTENTION_QKV].floats + (HEADS + kv_head) * SIZE;
    if (position == problem->position)
        require(stored ==
                    (cache == ATTENTION_KEYS ? turned(own, i) : own[(size_t)KV_HEADS * SIZE + i]),
                "the token is stored");
    return stored;
}

static void compare_head(const attention_problem *problem, const guarded *operands, size_t head)
{
    const float *query = operands[ATTENTION_QKV].floats + head * SIZE;
    size_t kv_head = head / (HEADS / KV_HEADS);
    double mixed[SIZE] = {0}, total = 0;
    for (size_t at = 0; at <= problem->position; at++) {
        double score = 0;
        for (size_t i = 0; i < SIZE; i++)
            score += turned(query, i) * cached(problem, operands, ATTENTION_KEYS, kv_head, at, i);
        double weight = exp(score / sqrt(SIZE));
        total += weight;
        for (size_t i = 0; i < SIZE; i++)
            mixed[i] += weight * cached(problem, operands, ATTENTION_VALUES, kv_head, at, i);
    }
    for (size_t i = 0; i < SIZE; i++)
        require_close(operands[ATTENTION_RESULT].floats[head * SIZE + i], mixed[i] / total,
                      "attention");
}

static void check_attention(uint64_t position, bool fused)
{
    attention_problem problem = {HEADS, KV_HEADS, SIZE, position, position + 1, .fused = fused};
    guarded operands[] = {random_input(QKV), guard(2 * sizeof(float[SIZE]), 1),
                          random_cache(&problem), random_cache(&problem),
                          guard(sizeof(float[HEADS][SIZE]), 1)};
    /* Small, so that the token's own key doesn't outweigh all others. */
    for (size_t i = 0; i < QKV; i++)
        operands[ATTENTION_QKV].floats[i] /= 4;
    for (size_t i = 0; i < SIZE; i++) {
        operands[ATTENTION_TURNS].floats[i] = 0;
        operands[ATTENTION_TURNS].floats[SIZE + i] = i % 2 ? 1 : -1;
    }
    guarded rotated = guard(sizeof(float[QKV]), 1);
    guarded staged[] = {operands[0], operands[1], operands[2], operands[3], rotated};
    candidate_list list = {0};
    if (!fused) {
        attention_plan_rotary(&traits, &problem, &list);
        run_first(&list, staged);
        staged[ATTENTION_QKV] = rotated;
        attention_plan_store(&traits, &problem, &list);
        run_first(&list, staged);
    }
    staged[ATTENTION_RESULT] = operands[ATTENTION_RESULT];
    attention_plan(&traits, &problem, &list);
    run_first(&list, staged);
    for (size_t head = 0; head < HEADS; head++)
        compare_head(&problem, operands, head);
    release(rotated);
    for (size_t i = 0; i <= ATTENTION_RESULT; i++)
        release(operands[i]);
}

void check_token(void)
{
    check_vectors(4);
    check_vectors(5004);
    for (int fused = 0; fused < 2; fused++) {
        check_attention(2, fused);
        check_attention(130, fused);
    }
}
