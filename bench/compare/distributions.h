/* The few special functions that the gate's statistics need. */
#ifndef GPURUN_COMPARE_DISTRIBUTIONS_H
#define GPURUN_COMPARE_DISTRIBUTIONS_H

#include <stddef.h>

/* The value that Student's t exceeds with probability `tail`, which is under one half. */
double student_quantile(double tail, double freedom);
double digamma(double x);
double trigamma(double x);

/* Both reorder the values, of which there is one at least. */
double median_of(double *values, size_t count);
/* The standard deviation about `centre`, from the median distance: outliers don't move it. */
double robust_deviation(double *values, size_t count, double centre);

#endif
