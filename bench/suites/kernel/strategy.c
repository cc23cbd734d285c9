#include "suites/kernel/strategy.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "config/load.h"

#include <math.h>
#include <string.h>

#define FEWEST_TURNS 8
#define RANDOM_FIRST 12    /* that gave a time, before the model is asked */
#define MOST_MODELLED 240  /* its cost is their cube */
#define LEADERS 4          /* all of whose neighbours are prospects */
#define MOST_NEIGHBOURS 16 /* along one axis */
#define PARENTS 16
#define OFFSPRING 1200
#define STRANGERS 400
#define TURN_EFFORT 4000 /* after which no more strangers are sought than are needed */

/* The untried points that the model chooses among. They are marked as taken while they are here. */
typedef struct pool {
    space_point **points;
    size_t count;
} pool;

size_t strategy_turn_size(uint64_t budget, size_t workers)
{
    return size_min(workers, size_max(2, budget / FEWEST_TURNS));
}

void strategy_take(strategy *way, space_point *point)
{
    point->taken = true;
    point->time = INFINITY;
    *ARRAY_PUSH(way->taken, way->count) = point;
}

void strategy_clear(strategy *way)
{
    free((void *)way->taken);
    free(way->learnt.weights);
}

static void offer(pool *prospects, space_point *point)
{
    if (!point->allowed || point->taken)
        return;
    point->taken = true;
    *ARRAY_PUSH(prospects->points, prospects->count) = point;
}

static void add_strangers(space *room, pool *prospects, size_t count, size_t needed)
{
    const uint64_t enough = room->effort + TURN_EFFORT;
    for (size_t i = 0; i < count && (prospects->count < needed || room->effort < enough); i++) {
        space_point *point = space_draw(room);
        if (!point)
            return;
        offer(prospects, point);
    }
}

static void add_neighbours(space *room, pool *prospects, const space_point *leader)
{
    uint32_t choices[CONFIG_MAX_SECTION_KEYS] = {0};
    memcpy(choices, leader->choices, room->axis_count * sizeof *choices);
    for (size_t axis = 0; axis < room->axis_count; axis++) {
        const uint32_t count = room->axes[axis].count, own = choices[axis];
        const uint32_t first = count > MOST_NEIGHBOURS ? own + count - MOST_NEIGHBOURS / 2 : 0;
        for (uint32_t i = 0; i < size_min(count, MOST_NEIGHBOURS); i++) {
            choices[axis] = (first + i) % count;
            offer(prospects, space_at(room, choices));
        }
        choices[axis] = own;
    }
}

/* Values that are tied by `where`, or by the hardware, must change together. */
static void add_offspring(space *room, pool *prospects, space_point *const *ranked, size_t parents)
{
    uint32_t choices[CONFIG_MAX_SECTION_KEYS] = {0};
    const space_point *one = ranked[space_random(room, 1 + space_random(room, parents))];
    const space_point *other = space_random(room, 3) ? one : ranked[space_random(room, parents)];
    for (size_t axis = 0; axis < room->axis_count; axis++)
        choices[axis] = (space_random(room, 2) ? one : other)->choices[axis];
    for (uint32_t changes = space_random(room, 3) + (one == other ? 2 : 0); changes; changes--) {
        const uint32_t axis = space_random(room, room->axis_count), count = room->axes[axis].count;
        const bool near = room->axes[axis].ordered && space_random(room, 2);
        const uint32_t step =
            near ? (space_random(room, 2) ? 1 : count - 1) : space_random(room, count);
        choices[axis] = (choices[axis] + step) % count;
    }
    offer(prospects, space_at(room, choices));
}

/* Ties go by the choices, so that a seed gives the same search with any qsort. */
static int fastest_first(const void *left, const void *right, void *room)
{
    const space_point *a = *(space_point *const *)left, *b = *(space_point *const *)right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : memcmp(a->choices, b->choices,
                                       ((const space *)room)->axis_count * sizeof *a->choices);
}

/* Keeps the fastest, and an even spread of the rest. */
static size_t thin_out(space_point **ranked, size_t count)
{
    const size_t half = MOST_MODELLED / 2;
    for (size_t i = 0; count > MOST_MODELLED && i < half; i++)
        ranked[half + i] = ranked[half + i * (count - half) / half];
    return size_min(count, MOST_MODELLED);
}

static void ask_model(strategy *way, size_t timed, pool *prospects, size_t wanted)
{
    space *room = way->room;
    space_point **ranked = (space_point **)memory_zeroed(way->count, sizeof(space_point *));
    memcpy((void *)ranked, (void *)way->taken, way->count * sizeof(space_point *));
    qsort_r((void *)ranked, way->count, sizeof(space_point *), fastest_first, room);
    for (size_t i = 0; i < LEADERS; i++)
        add_neighbours(room, prospects, ranked[i]);
    for (size_t i = 0; i < OFFSPRING; i++)
        add_offspring(room, prospects, ranked, size_min(timed, PARENTS));
    add_strangers(room, prospects, STRANGERS, wanted);
    if (prospects->count > wanted)
        surrogate_choose(&way->learnt, room, ranked, thin_out(ranked, way->count),
                         prospects->points, prospects->count, wanted);
    free((void *)ranked);
}

size_t strategy_propose(strategy *way, size_t wanted)
{
    if (!wanted)
        return 0;
    size_t timed = 0;
    for (size_t i = 0; i < way->count; i++)
        timed += isfinite(way->taken[i]->time) != 0;
    pool prospects = {0};
    if (timed < RANDOM_FIRST || way->at_random)
        add_strangers(way->room, &prospects, wanted, wanted);
    else
        ask_model(way, timed, &prospects, wanted);
    for (size_t i = 0; i < prospects.count; i++) {
        prospects.points[i]->taken = false;
        if (i < wanted)
            strategy_take(way, prospects.points[i]);
    }
    free((void *)prospects.points);
    return size_min(prospects.count, wanted);
}
