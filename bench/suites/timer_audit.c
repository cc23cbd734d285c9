#include "suites/timer_audit.h"

#include <math.h>
#include <stdio.h>

/* Launch and wait explain a few percent of long work; a wrong period or unit is far more. */
#define LOWEST_RATIO 0.9
#define AGREED_RATIO 0.97
#define HIGHEST_RATIO 1.02
#define SLACK_NS 2000.0
/* No mistaken unit is this large, and a counter's wrap is larger. */
#define WRAPPED_RATIO 1e4
/* Faster than any host's memory. */
#define MOST_BYTES_PER_NS 1000.0

void timer_audit_add(timer_audit *audit, double host_ns, double device_ns, bool long_work)
{
    audit->readings++;
    audit->long_readings += long_work;
    if (!isfinite(device_ns) || device_ns < 0) {
        audit->backwards++;
        return;
    }
    double ratio = device_ns / fmax(host_ns, 1);
    if (device_ns > host_ns * HIGHEST_RATIO + 2 * audit->resolution_ns + SLACK_NS) {
        audit->too_long++;
        audit->worst_ratio = fmax(audit->worst_ratio, ratio);
    }
    if (long_work) {
        audit->zero += device_ns == 0;
        audit->long_ratio = fmax(audit->long_ratio, ratio);
    }
}

void timer_audit_add_copies(timer_audit *audit, double host_ns, double device_ns, double bytes)
{
    timer_audit_add(audit, host_ns, device_ns, false);
    audit->zero +=
        device_ns == 0 && bytes / MOST_BYTES_PER_NS > 2 * audit->resolution_ns + SLACK_NS;
}

bool timer_audit_agreed(const timer_audit *audit)
{
    return audit->long_ratio >= AGREED_RATIO;
}

bool timer_audit_verdict(const timer_audit *audit, char *text, size_t capacity)
{
    if (audit->backwards) {
        snprintf(text, capacity,
                 "not trusted: the device's timer ran backwards in %u of %u readings",
                 audit->backwards, audit->readings);
    } else if (audit->zero) {
        snprintf(
            text, capacity,
            "not trusted: the device's timer read zero %u times for work that outlasts its tick",
            audit->zero);
    } else if (audit->too_long && audit->worst_ratio < WRAPPED_RATIO &&
               audit->long_ratio > HIGHEST_RATIO) {
        snprintf(text, capacity,
                 "not trusted: the device's timer reads %.3g times the host's clock on long work",
                 audit->long_ratio);
    } else if (audit->too_long) {
        snprintf(text, capacity,
                 "not trusted: %u of %u readings of the device's timer were longer than the host's "
                 "time around them, up to %.3g times: it wraps or jumps",
                 audit->too_long, audit->readings, audit->worst_ratio);
    } else if (audit->long_ratio < LOWEST_RATIO) {
        snprintf(text, capacity,
                 "not trusted: the device's timer reads %.3g times less than the host's clock on "
                 "long work",
                 1 / audit->long_ratio);
    } else {
        snprintf(text, capacity,
                 "trusted: the device's timer agrees with the host's clock on long work, and no "
                 "reading was impossible");
        return true;
    }
    return false;
}
