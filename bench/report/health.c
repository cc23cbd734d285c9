/* A GPU is judged by its best row through any API, since one API's shortfall is not the card's.
 * The limits lie well under what sound cards reach, and a cause is sought only for a shortfall. */
#include "report/health.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_OF_MEMORY 0.6
#define LEAST_OF_LANES 0.6 /* at the clock of the moment */
#define LEAST_OF_LINK 0.4
#define LEAST_OF_CLOCK 0.4 /* a low-power card holds about half its highest clock under load */
#define LEAST_AT_LIMIT 0.3 /* and less at its default power limit */
#define HELD_CLOCK 0.85    /* under which a lowered power limit, or heat, is to blame */
#define LOWERED_POWER 0.9
#define NARROW_LINK 0.26 /* of the card's best. Half is common: many cards wire only 8 lanes. */
#define BUSY_PERCENT 30
#define SHORTEST_US 40.0 /* in which the memory's rate shows, and not the launch's cost */

typedef struct checkup {
    const overview *of;
    size_t hardware;
    char *normal, *faults; /* lists */
} checkup;

/* Of any of the GPU's devices; or NULL. */
static const char *property(const checkup *gpu, const char *key)
{
    for (size_t i = 0; i < gpu->of->device_count; i++) {
        const overview_device *on = &gpu->of->devices[i];
        const char *text = json_get_text(json_object_get(on->about, "properties"), key);
        if (text && on->hardware == gpu->hardware)
            return text;
    }
    return NULL;
}

/* NAN unless it is known and above 0, so that no comparison with it holds. */
static double number(const checkup *gpu, const char *key)
{
    double value = property(gpu, key) ? strtod(property(gpu, key), NULL) : 0;
    return isnormal(value) && value > 0 ? value : NAN;
}

/* GB/s in one direction, of "PCIe 4 x16". */
static double link_rate(const char *link)
{
    if (!link || strncmp(link, "PCIe ", 5) != 0 || !strchr(link, 'x'))
        return NAN;
    double generation = strtod(link + 5, NULL), lanes = strtod(strchr(link, 'x') + 1, NULL);
    double rate = lanes * (generation < 3 ? 0.25 * generation : 0.985 * exp2(generation - 3));
    return isnormal(rate) && rate > 0 ? rate : NAN;
}

/* GB/s. A bit moves on both edges of the clock. */
static double memory_rate(const checkup *gpu)
{
    return 2e-3 * number(gpu, "memory_clock_mhz") * number(gpu, "memory_bus_bits") / 8;
}

static double memory_share(const checkup *gpu, const result_row *row)
{
    if (view_of(row->suite)->roofline != ROOFLINE_BANDWIDTH || row_note_text(row, "in_cache") ||
        1e-3 * row->work.bytes / memory_rate(gpu) < SHORTEST_US)
        return NAN;
    double time = time_figure(row_time(row, METRIC_DEVICE), STAT_MEDIAN);
    return rate_figure(row->work.bytes, time) / memory_rate(gpu);
}

/* Of the rate at the highest clock. */
static double lanes_share(const checkup *gpu, const result_row *row)
{
    if (view_of(row->suite)->roofline != ROOFLINE_COMPUTE ||
        !json_text_is(row->params, "type", "f32"))
        return NAN;
    double time = time_figure(row_time(row, METRIC_DEVICE), STAT_MEDIAN);
    return rate_figure(row->work.flops, time) /
           (2e-3 * number(gpu, "f32_lanes") * number(gpu, "max_clock_mhz"));
}

static double link_share(const checkup *gpu, const result_row *row)
{
    const suite_view *view = view_of(row->suite);
    if (!view->fills_link || !view->fills_link(row))
        return NAN;
    double time = time_figure(row_time(row, METRIC_HOST), STAT_MEDIAN);
    return rate_figure(row->work.bytes, time) / link_rate(property(gpu, "pcie_link"));
}

typedef struct best {
    const result_row *row; /* NULL if there is none */
    double share;
} best;

static best best_of(const checkup *gpu, double (*share_of)(const checkup *, const result_row *))
{
    best found = {0};
    for (size_t i = 0; i < gpu->of->rows.count; i++) {
        const result_row *row = gpu->of->rows.rows[i];
        if (overview_find_device(gpu->of, row->device)->hardware != gpu->hardware ||
            json_get_real(row->params, "idle") > 0)
            continue;
        double share = share_of(gpu, row);
        if (share > found.share && isfinite(share))
            found = (best){row, share};
    }
    return found;
}

static double clock_share(const checkup *gpu, const result_row *row)
{
    return metric_beside(row, "clock", 1) / number(gpu, "max_clock_mhz");
}

/* Why the clock was low during the row; NULL if it was not, or is as the card is made. */
static char *clock_cause(const checkup *gpu, const result_row *row)
{
    double share = clock_share(gpu, row);
    const char *drop = row_note_text(row, "clocks_dropped");
    double watts = number(gpu, "power_limit_watts"), usual = number(gpu, "default_power_watts");
    if (share < HELD_CLOCK && drop && strstr(drop, "heat"))
        return text_copy("it is throttled for heat, so check its cooling");
    if (share < HELD_CLOCK && watts < LOWERED_POWER * usual)
        return text_format("its power limit is %.0f W, and by default %.0f W", watts, usual);
    if (share < (drop && strstr(drop, "power limit") ? LEAST_AT_LIMIT : LEAST_OF_CLOCK))
        return text_format("it ran at %.0f of %.0f MHz, so it is throttled or its clock is locked",
                           metric_beside(row, "clock", 1), number(gpu, "max_clock_mhz"));
    return NULL;
}

static char *cause_of(const checkup *gpu, const result_row *row, const char *otherwise)
{
    if (number(gpu, "busy_percent") >= BUSY_PERCENT)
        return text_format("another process had it %.0f%% busy before the run",
                           number(gpu, "busy_percent"));
    char *cause = clock_cause(gpu, row);
    return cause ? cause : text_copy(otherwise);
}

/* Takes both texts over. With no cause, the figure is normal. */
static void conclude(checkup *gpu, char *figure, char *cause)
{
    if (cause)
        text_append(&figure, ": %s", cause);
    list_append(cause ? &gpu->faults : &gpu->normal, cause ? "; " : ", ", figure);
    free(cause);
}

static void check_memory(checkup *gpu)
{
    best found = best_of(gpu, memory_share);
    if (found.row)
        conclude(gpu,
                 text_format("memory reaches %.0f%% of the %.0f GB/s of its clock and bus",
                             100 * found.share, memory_rate(gpu)),
                 found.share < LEAST_OF_MEMORY
                     ? cause_of(gpu, found.row,
                                "another process may share it, or its memory's clock is held down")
                     : NULL);
}

static void check_lanes(checkup *gpu)
{
    best found = best_of(gpu, lanes_share);
    if (!found.row)
        return;
    double clock = clock_share(gpu, found.row);
    bool slow = found.share < LEAST_OF_LANES * (clock > 0 ? clock : LEAST_OF_CLOCK);
    conclude(gpu,
             text_format("f32 reaches %.0f%% of its units' rate at the highest clock",
                         100 * found.share),
             slow ? cause_of(gpu, found.row, "another process may share it")
                  : clock_cause(gpu, found.row));
}

static void check_link(checkup *gpu)
{
    best found = best_of(gpu, link_share);
    /* Over the link's rate, the data takes another way, such as NVLink. */
    if (!found.row || found.share > 1.05)
        return;
    const char *link = property(gpu, "pcie_link"), *widest = property(gpu, "best_pcie_link");
    char *cause = NULL;
    if (link_rate(link) < NARROW_LINK * link_rate(widest))
        cause = text_format(
            "the link is narrow or slow for a card that takes %s, so check its slot", widest);
    else if (found.share < LEAST_OF_LINK)
        cause = text_copy("the link may be shared or running slower, or the host's memory is far");
    conclude(gpu, text_format("transfers reach %.0f%% of %s", 100 * found.share, link), cause);
}

static bool has_judged_suite(const checkup *gpu)
{
    for (size_t i = 0; i < gpu->of->rows.count; i++) {
        const result_row *row = gpu->of->rows.rows[i];
        roofline_role role = view_of(row->suite)->roofline;
        if ((role == ROOFLINE_BANDWIDTH || role == ROOFLINE_COMPUTE) &&
            overview_find_device(gpu->of, row->device)->hardware == gpu->hardware)
            return true;
    }
    return false;
}

void health_add_findings(entries *into, const overview *of)
{
    for (size_t i = 0; i < of->device_count; i++) {
        const overview_device *first = &of->devices[i];
        if (first->hardware != i || !overview_is_gpu(first))
            continue;
        checkup gpu = {of, i, NULL, NULL};
        check_memory(&gpu);
        check_lanes(&gpu);
        check_link(&gpu);
        const char *model = device_product(first->about);
        if (gpu.faults)
            entries_add(into, text_copy("Health"),
                        text_format("%s (%s) falls short: %s.", model, first->id, gpu.faults),
                        TONE_WARNING);
        else if (gpu.normal)
            entries_add(into, text_copy("Health"),
                        text_format("%s (%s) is normal: %s.", model, first->id, gpu.normal),
                        TONE_GOOD);
        else if (has_judged_suite(&gpu) && !property(&gpu, "memory_clock_mhz"))
            entries_add(into, text_copy("Health"),
                        text_format("%s (%s) is not judged: its clocks and bus are not known.",
                                    model, first->id),
                        TONE_PLAIN);
        free(gpu.normal);
        free(gpu.faults);
    }
}
