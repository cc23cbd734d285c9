/* A table says which JSON member fills which field of a struct. Reading, writing, copying and
 * freeing all follow it, so a new member is one row. */
#ifndef GPURUN_RESULTS_FIELDS_H
#define GPURUN_RESULTS_FIELDS_H

#include "results/results.h"

typedef enum field_type {
    FIELD_TEXT,    /* char * */
    FIELD_FLAG,    /* bool */
    FIELD_INT,     /* int, not negative */
    FIELD_COUNT,   /* uint64_t */
    FIELD_AMOUNT,  /* double: 0 or amount_in_range */
    FIELD_STATUS,  /* outcome */
    FIELD_OBJECT,  /* json_t *; NULL is written as empty */
    FIELD_OBJECTS, /* likewise, an array of objects */
    FIELD_RUNS,    /* the runs of a time_summary */
    FIELD_GROUP,   /* an object with a table of its own */
    FIELD_APART,   /* the caller's to read and write; a null keeps its place */
} field_type;

enum {
    FIELD_REQUIRED = 1U << 0, /* a member that is null counts as absent */
    FIELD_SPARSE = 1U << 1,   /* not written if it is 0 or NULL */
};

/* A table ends with a NULL name. */
typedef struct field {
    const char *name;
    field_type type;
    unsigned flags;
    size_t offset;
    const struct field_group *group;
} field;

typedef struct field_group {
    const field *fields;
    /* Optional: whether it is written as more than null, and a last step in reading it. */
    bool (*exists)(const void *owner);
    bool (*finish)(const json_t *object, void *owner, fault *why);
} field_group;

/* `unknown` is NULL or the members that no row names, those of a group under the group's name. */
json_t *fields_to_json(const field *table, const void *owner, json_t *unknown);
/* On failure too, `owner` and `*unknown` hold what was read. */
bool fields_from_json(const field *table, const json_t *object, void *owner, json_t **unknown,
                      fault *why);
/* Gives a shallow copy its own copy of all that it points to. */
void fields_unshare(const field *table, void *owner);
void fields_free(const field *table, void *owner);

#define fields_refuse(why, ...) fault_fail(why, "bad-results", __VA_ARGS__)

#endif
