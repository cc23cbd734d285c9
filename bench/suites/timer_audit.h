/* Judges a device's clock by readings that the host's clock enclosed. */
#ifndef GPURUN_SUITES_TIMER_AUDIT_H
#define GPURUN_SUITES_TIMER_AUDIT_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed audit is empty. */
typedef struct timer_audit {
    double resolution_ns; /* that the device claims, or 0 */
    unsigned readings, backwards, too_long, zero;
    unsigned long_readings;
    /* Device over host time, at its highest: a busy host only ever lowers it. */
    double long_ratio, worst_ratio;
} timer_audit;

/* `long_work` kept the device busy for nearly all of the host's interval. */
void timer_audit_add(timer_audit *audit, double host_ns, double device_ns, bool long_work);
/* A reading around copies of that many bytes to or from the host. */
void timer_audit_add_copies(timer_audit *audit, double host_ns, double device_ns, double bytes);
/* Whether some long work has read nearly the same on both clocks. */
bool timer_audit_agreed(const timer_audit *audit);
/* Writes a sentence that starts "trusted:" or "not trusted:", and returns which. */
bool timer_audit_verdict(const timer_audit *audit, char *text, size_t capacity);

#endif
