#include "compare/distributions.h"

#include "runner/statistics.h"

#include <math.h>

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), from its far end. */
static double beta_fraction(double a, double b, double x)
{
    double rest = 1;
    for (int m = 60; m >= 0; m--) {
        rest = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / rest;
        if (m > 0)
            rest = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / rest;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * rest);
}

static double student_tail(double t, double freedom)
{
    double a = freedom / 2, x = freedom / (freedom + t * t);
    /* Each form converges quickly on its own side. */
    if (x < (a + 1) / (a + 2.5))
        return beta_fraction(a, 0.5, x) / 2;
    return (1 - beta_fraction(0.5, a, 1 - x)) / 2;
}

double student_quantile(double tail, double freedom)
{
    double low = 1e-3, high = 1e12;
    for (int step = 0; step < 24; step++) {
        double middle = sqrt(low * high);
        *(student_tail(middle, freedom) > tail ? &low : &high) = middle;
    }
    return high;
}

/* Both step up to where their asymptotic series hold. */
double digamma(double x)
{
    if (x < 6)
        return digamma(x + 1) - 1 / x;
    return log(x) - 1 / (2 * x) - 1 / (12 * x * x) + 1 / (120 * pow(x, 4));
}

double trigamma(double x)
{
    if (x < 6)
        return trigamma(x + 1) + 1 / (x * x);
    return 1 / x + 1 / (2 * x * x) + 1 / (6 * pow(x, 3)) - 1 / (30 * pow(x, 5));
}

double median_of(double *values, size_t count)
{
    return series_median(&(series){values, count});
}

double robust_deviation(double *values, size_t count, double centre)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - centre);
    /* 1.4826 makes it a normal's deviation; the last factor mends small samples' bias. */
    return 1.4826 * median_of(values, count) * (double)count / ((double)count - 0.8);
}
