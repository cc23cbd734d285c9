/* The combinations that a search chooses among. They are never listed: each is worked out when it
 * is first looked at. */
#ifndef GPURUN_SUITES_KERNEL_SPACE_H
#define GPURUN_SUITES_KERNEL_SPACE_H

#include "config/draft.h"

/* Combinations that are looked at, before one that `where` keeps is given up on. */
#define SPACE_MOST_EFFORT 100000

/* A key with several values. */
typedef struct space_axis {
    const char *key;
    json_t *values; /* an array of text */
    uint32_t count;
    bool ordered; /* its values are numbers, which rise */
} space_axis;

/* It lasts as long as its space. */
typedef struct space_point {
    bool allowed; /* by `where` */
    /* For the search to set. */
    bool taken;
    double time; /* of one that was taken; infinite if it is of no use */

    float *derived; /* of an allowed one: the logarithm of each number that its values lead to */
    uint32_t choices[]; /* which value it has on each axis */
} space_point;

typedef struct space {
    space_axis *axes;
    size_t axis_count, derived_count;
    uint64_t effort; /* how many combinations have been worked out */
    bool gave_up;    /* the last draw ended at SPACE_MOST_EFFORT, and not at the space's end */

    json_t *description, *derived_names;
    json_t *places; /* in `points`, by their choices */
    space_point **points;
    size_t point_count;
    size_t *order; /* of the axes, those first that `where` depends on */
    uint64_t stream, draws;
} space;

/* All that a space needs of a draft that has `open` keys, as a new object. */
json_t *space_describe(const case_draft *draft);
/* It keeps a reference to the description. */
space *space_open(json_t *description, uint64_t seed);
void space_close(space *room);

/* Seeded, and from 0 to `bound` - 1. */
uint32_t space_random(space *room, uint64_t bound);
space_point *space_at(space *room, const uint32_t *choices);
/* A random point that is allowed and not taken; NULL if there is none. */
space_point *space_draw(space *room);

/* "3.0.12": its choices. The caller frees it. */
char *space_point_name(const space *room, const space_point *point);
/* NULL if that is no allowed point's name. */
space_point *space_point_named(space *room, const char *name);
/* The point's combination, refined as if it had been listed. The caller releases the draft's params
 * and attachment, whatever the verdict. */
draft_verdict space_refine(const space *room, const space_point *point, case_draft *draft);

#endif
