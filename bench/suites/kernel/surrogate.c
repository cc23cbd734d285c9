#include "suites/kernel/surrogate.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

/* Weights are kept as logarithms, over the first two. */
#define USUAL_DISTANCE 1.0 /* squared, between two random points */
#define USUAL_NOISE 0.02   /* of the speeds' variance */
#define WEIGHT_DOUBT 1.2   /* how far the logarithm of a weight may stray */
#define WEIGHT_STEP 0.8

/* One way in which two points differ. */
typedef struct feature {
    size_t source; /* an axis; or past those, a derived number */
    bool nominal;  /* only whether they differ counts, not by how much */
    double scale;  /* makes the mean squared distance 1; 0 if all points are alike in it */
} feature;

typedef struct fit {
    const space *room;
    feature *features;
    size_t feature_count;
    double *weights; /* one for each, and then the noise's */
    double usual_weight;
    space_point *const *tried;
    size_t count, stride;
    double *speeds;    /* about their mean */
    double *distances; /* squared; the lower triangle */
    double *factor;    /* Cholesky's, of the covariances; it has room for the chosen too */
    double *solved;    /* the speeds, through the factor */
    double variance;
} fit;

static double place_of_point(const fit *in, const feature *by, const space_point *point)
{
    const size_t axes = in->room->axis_count;
    return by->source < axes ? (double)point->choices[by->source]
                             : point->derived[by->source - axes];
}

static double apart(const fit *in, const feature *by, const space_point *a, const space_point *b)
{
    const double step = place_of_point(in, by, a) - place_of_point(in, by, b);
    return by->scale * (by->nominal ? step != 0 : step * step);
}

/* Matérn's, of order 3/2: speeds have cliffs, which a smoother one would not allow. */
static double likeness(double squared_distance)
{
    const double r = sqrt(3 * fmax(squared_distance, 0));
    return (1 + r) * exp(-r);
}

static double dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* An ordered axis has two: its neighbours are alike, and yet each value has quirks of its own. */
static void find_features(fit *in)
{
    const space *room = in->room;
    size_t live = 0;
    in->features = memory_zeroed(2 * room->axis_count + room->derived_count, sizeof *in->features);
    for (size_t i = 0; i < room->axis_count + room->derived_count; i++) {
        const bool is_axis = i < room->axis_count;
        if (is_axis)
            in->features[in->feature_count++] = (feature){i, true, 1};
        if (!is_axis || (room->axes[i].ordered && room->axes[i].count > 2))
            in->features[in->feature_count++] = (feature){i, false, 1};
    }
    for (feature *by = in->features; by < in->features + in->feature_count; by++) {
        double sum = 0;
        for (size_t i = 0; i < in->count; i++)
            for (size_t k = 0; k < i; k++)
                sum += apart(in, by, in->tried[i], in->tried[k]);
        const bool is_axis = by->source < room->axis_count;
        const double values = is_axis ? room->axes[by->source].count : 0;
        const double mean = !is_axis      ? sum / fmax(1, (double)(in->count * (in->count - 1)) / 2)
                            : by->nominal ? 1 - 1 / values
                                          : (values * values - 1) / 6;
        by->scale = mean > 0 ? 1 / mean : 0;
        live += mean > 0;
    }
    in->usual_weight = USUAL_DISTANCE / fmax(1, (double)live);
}

static double weight_of(const fit *in, size_t index)
{
    return exp(in->weights[index]) * (index < in->feature_count ? in->usual_weight : USUAL_NOISE);
}

static void add_distances(const fit *in, size_t index, double weight)
{
    for (size_t i = 0; index < in->feature_count && i < in->count; i++)
        for (size_t k = 0; k < i; k++)
            in->distances[i * in->count + k] +=
                weight * apart(in, &in->features[index], in->tried[i], in->tried[k]);
}

/* Factors the covariances, and gives the logarithm of how probable the weights are. */
static double factor_and_judge(fit *in)
{
    const double own = 1 + weight_of(in, in->feature_count);
    double belief = 0;
    for (size_t i = 0; i < in->count; i++) {
        double *row = in->factor + i * in->stride;
        for (size_t k = 0; k < i; k++) {
            const double *above = in->factor + k * in->stride;
            row[k] = (likeness(in->distances[i * in->count + k]) - dot(row, above, k)) / above[k];
        }
        row[i] = sqrt(fmax(own - dot(row, row, i), 1e-9));
        in->solved[i] = (in->speeds[i] - dot(row, in->solved, i)) / row[i];
        belief -= log(row[i]);
    }
    in->variance = fmax(dot(in->solved, in->solved, in->count) / (double)in->count, 1e-12);
    return belief - (double)in->count / 2 * log(in->variance) -
           dot(in->weights, in->weights, in->feature_count + 1) / (2 * WEIGHT_DOUBT * WEIGHT_DOUBT);
}

static void move_weight(const fit *in, size_t index, double step)
{
    const double before = weight_of(in, index);
    in->weights[index] += step;
    add_distances(in, index, weight_of(in, index) - before);
}

/* One step for each, since the next fit goes on from here. */
static void improve_weights(fit *in)
{
    for (size_t i = 0; i < in->feature_count; i++)
        add_distances(in, i, weight_of(in, i));
    double best = factor_and_judge(in);
    for (size_t i = 0; i <= in->feature_count; i++) {
        for (int sign = 1; sign >= -1 && (i == in->feature_count || in->features[i].scale > 0);
             sign -= 2) {
            move_weight(in, i, sign * WEIGHT_STEP);
            const double belief = factor_and_judge(in);
            if (belief > best) {
                best = belief;
                break;
            }
            move_weight(in, i, -sign * WEIGHT_STEP);
        }
    }
    factor_and_judge(in);
}

/* Speeds and not times, so that the model is spent on the fast. A point that gave no time counts as
 * the slowest that did. */
static void set_speeds(fit *in)
{
    double sum = 0;
    for (size_t i = 0; i < in->count; i++) {
        const double time = in->tried[i]->time;
        in->speeds[i] = isfinite(time) ? in->tried[0]->time / time : in->speeds[i - 1];
        sum += in->speeds[i];
    }
    for (size_t i = 0; i < in->count; i++)
        in->speeds[i] -= sum / (double)in->count;
}

/* An untried point, as the model sees it. */
typedef struct prospect {
    space_point *point;
    double *through; /* its covariances with the tried and the chosen, through the factor */
    double mean, doubt;
} prospect;

/* Takes the factor's row `index`, that of `other`, into account. */
static void relate(const fit *in, const double *weights, prospect *one, const space_point *other,
                   size_t index)
{
    double distance = 0;
    for (size_t i = 0; i < in->feature_count; i++)
        distance += weights[i] * apart(in, &in->features[i], one->point, other);
    const double *row = in->factor + index * in->stride;
    one->through[index] = (likeness(distance) - dot(row, one->through, index)) / row[index];
    one->doubt -= one->through[index] * one->through[index];
}

static double expected_gain(const fit *in, const prospect *one, double best)
{
    const double spread = sqrt(in->variance * fmax(one->doubt, 1e-12));
    const double z = (one->mean - best) / spread;
    return spread * (z * erfc(-z / M_SQRT2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}

/* Each that is chosen is taken to turn out as guessed, so that the next is not merely its like. */
static void choose(const fit *in, prospect *pool, size_t count, size_t wanted)
{
    double *weights = memory_zeroed(in->feature_count + 1, sizeof *weights);
    for (size_t i = 0; i <= in->feature_count; i++)
        weights[i] = weight_of(in, i);
    for (prospect *one = pool; one < pool + count; one++) {
        for (size_t i = 0; i < in->count; i++)
            relate(in, weights, one, in->tried[i], i);
        one->mean = dot(one->through, in->solved, in->count);
    }
    for (size_t turn = 0; turn < wanted; turn++) {
        prospect *first = &pool[turn];
        double most = -1;
        for (prospect *one = first; one < pool + count; one++) {
            const double gain = expected_gain(in, one, in->speeds[0]);
            first = gain > most ? one : first;
            most = fmax(most, gain);
        }
        const prospect chosen = *first;
        *first = pool[turn];
        pool[turn] = chosen;
        const size_t index = in->count + turn;
        double *row = in->factor + index * in->stride;
        memcpy(row, chosen.through, index * sizeof *row);
        row[index] = sqrt(fmax(chosen.doubt, 0) + weights[in->feature_count]);
        for (prospect *one = pool + turn + 1; one < pool + count; one++)
            relate(in, weights, one, chosen.point, index);
    }
    free(weights);
}

void surrogate_choose(surrogate *learnt, const space *room, space_point *const *tried,
                      size_t tried_count, space_point **pool, size_t pool_count, size_t wanted)
{
    fit in = {room, .tried = tried, .count = tried_count, .stride = tried_count + wanted};
    find_features(&in);
    if (!learnt->weights)
        learnt->weights = memory_zeroed(in.feature_count + 1, sizeof *learnt->weights);
    in.weights = learnt->weights;
    in.speeds = memory_zeroed(in.count, sizeof *in.speeds);
    in.solved = memory_zeroed(in.count, sizeof *in.solved);
    in.distances = memory_zeroed(in.count * in.count, sizeof *in.distances);
    in.factor = memory_zeroed(in.stride * in.stride, sizeof *in.factor);
    set_speeds(&in);
    improve_weights(&in);

    prospect *prospects = memory_zeroed(pool_count, sizeof *prospects);
    double *through = memory_zeroed(pool_count * in.stride, sizeof *through);
    for (size_t i = 0; i < pool_count; i++)
        prospects[i] = (prospect){pool[i], through + i * in.stride, .doubt = 1};
    choose(&in, prospects, pool_count, wanted);
    for (size_t i = 0; i < pool_count; i++)
        pool[i] = prospects[i].point;
    free(through);
    free(prospects);
    free(in.factor);
    free(in.distances);
    free(in.solved);
    free(in.speeds);
    free(in.features);
}
