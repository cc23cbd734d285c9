/* The errors of one config, gathered so that all are shown at once, in the file's order. */
#ifndef GPURUN_CONFIG_COMPLAINTS_H
#define GPURUN_CONFIG_COMPLAINTS_H

#include <stdbool.h>
#include <stdio.h>

/* A line of the file, or an option. Both zero: the file as a whole. */
typedef struct place {
    unsigned line;
    const char *option; /* "--set global.time=0" */
} place;

typedef struct complaints {
    const char *file;
    struct complaint *items;
    size_t count;
    size_t errors, warnings; /* shown or not */
} complaints;

__attribute__((format(printf, 3, 4))) void complain(complaints *log, place at, const char *format,
                                                    ...);
/* For what is valid and may not be what was meant. */
__attribute__((format(printf, 3, 4))) void complain_mildly(complaints *log, place at,
                                                           const char *format, ...);
/* "unknown WHAT 'word'", with the nearest of the space-separated `words`. */
/* Whether the key is one of the command line's options, which it then points to. */
bool complain_if_option(complaints *log, place at, const char *key);
void complain_unknown(complaints *log, place at, const char *what, const char *word,
                      const char *words);
/* Whether more errors would only be counted, so that wording them is wasted. */
bool complaints_full(const complaints *log);
/* Prints and frees them. */
void complaints_flush(complaints *log, FILE *out);

#endif
