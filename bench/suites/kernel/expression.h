/* Arithmetic in a [kernel] section: + - * / % and parentheses, min, max and div_up, over numbers
 * and names. Overflow and division by zero are errors.
 *
 * `names` is an object of numbers. If it is NULL only the syntax is checked, and results are 1. In
 * a condition, a name may be null: its value is not known. */
#ifndef GPURUN_SUITES_KERNEL_EXPRESSION_H
#define GPURUN_SUITES_KERNEL_EXPRESSION_H

#include "base/json.h"
#include "config/values.h"

/* In 64-bit integers: division drops the remainder. */
bool expression_whole(const char *text, const json_t *names, int64_t *value, value_error *why);
/* The names in it, as a new array; NULL unless C too would read it as integer arithmetic. */
json_t *expression_integer_names(const char *text);
/* In doubles: 1 / 4 is 0.25. */
bool expression_real(const char *text, const json_t *names, double *value, value_error *why);
/* One to three whole numbers, as "a" or "(a, b)". Gives how many, or 0 on an error. */
size_t expression_tuple(const char *text, const json_t *names, int64_t parts[3], value_error *why);
/* One to three whole numbers above 0, as "a" or "(a, b)"; the rest are 1. */
bool expression_extents(const char *text, const json_t *names, uint64_t extents[3],
                        value_error *why);

typedef enum truth {
    TRUTH_FALSE,
    TRUTH_TRUE,
    TRUTH_UNKNOWN, /* it hangs on a name that is null */
    TRUTH_ERROR,
} truth;

/* Whole numbers under == != < <= > >= && || and !, as in C, and names that are strings
 * under == and !=. Either side of && or || may decide it
 * though the other is unknown or divides by zero. */
truth expression_condition(const char *text, const json_t *names, value_error *why);
/* A new object with a member for each name in any text, right or wrong. */
json_t *expression_names(const char *text);

#endif
