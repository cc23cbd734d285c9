/* One row a key: parsing, defaults, `gpurun suites` and the docs all read these tables. */
#ifndef GPURUN_CONFIG_KEYS_H
#define GPURUN_CONFIG_KEYS_H

#include <stdbool.h>
#include <stdint.h>

/* What a value looks like, and how it stands in a case's params. */
typedef enum key_type {
    KEY_CHOICE,   /* text: one of `choices` */
    KEY_COUNT,    /* a number; ranges and k, M, Ki, Mi are allowed */
    KEY_BYTES,    /* a number, likewise, with or without B */
    KEY_SHAPE,    /* text with `dimensions` numbers, "64x64x64"; N alone stands for all of them */
    KEY_INTERVAL, /* text, "16..4096": two counts, not expanded */
    KEY_DURATION, /* seconds; needs a unit */
    KEY_FRACTION, /* 1% or 0.01 */
    KEY_TEXT,     /* as written */
} key_type;

enum {
    KEY_SINGLE = 1U << 0,   /* takes one value; a text one keeps its commas */
    KEY_LABELLED = 1U << 1, /* a value may be followed by a "label" */
    KEY_PREFIX = 1U << 2,   /* `name` ends in a dot, and the user adds a name that keeps its case */
    KEY_LOOSE_SHAPE = 1U << 3, /* 1 to `dimensions` numbers or ranges, kept as given */
    KEY_SEARCHABLE = 1U << 4,  /* a shape's number may be '?' */
    KEY_PER_BACKEND = 1U << 5, /* the name that the user adds to a prefix is a backend's */
    KEY_LATECOMER = 1U << 6,   /* added since 1.0.0: [global]'s goes to a suite that had it first */
    KEY_TEMPLATED = 1U << 10,  /* a comma between '<' and '>' is part of the value */
    KEY_PART = 1U << 11, /* the added name is a step's; it can't be a backend's or in `choices` */
    /* The added name is a step's. With KEY_PER_BACKEND it may be a backend's, one of `choices`
     * included, or STEP.BACKEND. */
    KEY_PER_PART = 1U << 12,
    /* Names another section of the suite, which then runs whenever this one does. A draft gets
     * {"section", "name", "keys": {KEY: [{"value", "quoted", "given"}]}}, which `refine` must
     * replace. */
    KEY_SECTION = 1U << 13,
};

/* What is wrong with a value; it quotes the value. */
typedef struct value_error {
    char text[512];
} value_error;

/* A table ends with a NULL name. */
typedef struct key_spec {
    const char *name;
    key_type type;
    unsigned flags;
    const char *choices; /* separated by spaces */
    unsigned dimensions;
    bool allow_zero;
    uint64_t max;         /* 0: as much as fits in 63 bits */
    const char *fallback; /* the default, as INI text; NULL leaves the key out of params */
    const char *help;
    /* Optional: the syntax of one KEY_TEXT value, or of a formula in place of a KEY_SHAPE's. */
    bool (*check)(const char *text, value_error *why);
    /* Optional: where this key is set, those for which this is true are left to a search, and
     * their combinations are not made. */
    bool (*opens)(const char *key);
} key_spec;

/* The keys of any section, and those of [global] alone. */
extern const key_spec common_keys[], global_keys[];

/* Reads a KEY_SHAPE's text from params, with 0 for '?'. Returns how many numbers it has. */
unsigned shape_read(const char *text, uint64_t numbers[3]);

#endif
