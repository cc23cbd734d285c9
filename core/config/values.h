/* Single values as people write them, in any locale. Spaces around them are ignored. */
#ifndef GPURUN_CONFIG_VALUES_H
#define GPURUN_CONFIG_VALUES_H

#include "config/keys.h"

#include <stddef.h>

/* 64, 1_000, 1e6, 1.5k, 4 MiB: from 0 to INT64_MAX. */
bool value_count(const char *text, uint64_t *count, value_error *why);
/* 0.5, 1e-3, 1.5k: finite, and not negative. */
bool value_real(const char *text, double *real, value_error *why);
/* 200 ms, 0.2s, 50µs. Only 0 needs no unit. */
bool value_duration(const char *text, double *seconds, value_error *why);
/* 1% or 0.01: from 0 to 1. */
bool value_fraction(const char *text, double *fraction, value_error *why);
/* 64, 64x32, 8 × 12 × 20: one to three counts above 0. If `searchable`, '?' reads as 0. */
bool value_shape(const char *text, bool searchable, uint64_t numbers[3], unsigned *count,
                 value_error *why);

/* Which of the space-separated `words` was most likely meant, or NULL. The caller frees it. */
char *nearest_word(const char *word, const char *words);
/* "did you mean 'b'? (one of: a, b, c)", or "expected one of: a, b, c". The caller frees it. */
char *nearest_hint(const char *word, const char *words);

__attribute__((format(printf, 2, 3))) void value_error_set(value_error *why, const char *format,
                                                           ...);
/* Fills `why` and yields false. A macro, so that analysers see the value. */
#define value_refuse(why, ...) (value_error_set(why, __VA_ARGS__), false)

#endif
