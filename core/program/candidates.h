/* The ways that a planner proposes to do one piece of work, the likeliest first. */
#ifndef GPURUN_PROGRAM_CANDIDATES_H
#define GPURUN_PROGRAM_CANDIDATES_H

#include "program/program.h"

typedef struct candidate {
    char name[48];   /* what a row records and a user pins */
    bool reserve;    /* left out of the search: it runs only if pinned, or if no other can */
    program program; /* launches of built-in kernels, or one library call, on numbered operands */
} candidate;

typedef struct candidate_list {
    candidate *items;
    size_t count;
} candidate_list;

/* A new empty one, valid until the next is added; NULL if the list has that name already. */
__attribute__((format(printf, 2, 3))) candidate *candidates_add(candidate_list *list,
                                                                const char *name, ...);
/* In any case. NULL if there is none, or if `name` is. */
candidate *candidates_find(const candidate_list *list, const char *name);
/* Drops those that pass one of the device's limits. If that leaves none, the first one's limit is
 * the reason; an empty list leaves `why` as it is. */
bool candidates_keep_feasible(const device_traits *traits, candidate_list *list, fault *why);
void candidates_clear(candidate_list *list);

#endif
