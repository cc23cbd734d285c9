#include "hierarchy/hierarchy.h"

#include "base/sizes.h"
#include "base/text.h"
#include "planning.h"

#include <math.h>
#include <stdlib.h>

/* A GPU empties its nearest cache between launches, and this many lines are more than it holds. */
#define LINKS_BEHIND 4096
#define UNIT_THREADS 2048 /* that a GPU's compute unit may hold */
#define LONG_TRIPS 16     /* beside which a group's start and its sum cost little */
#define SHARED_TRIPS 256  /* and so does loading its shared memory */
#define MOST_GROUPS (512 * KIB)
#define FILL_PAGES 8192

static const kernel_row *find_row(const device_traits *traits, bool chases, bool in_shared)
{
    if (plan_is_native(traits))
        return catalog_find(chases ? "native_chase" : "native_sweep");
    char *name = text_format("%s_%s", chases ? "chase" : "sweep", in_shared ? "shared" : "global");
    if (!plan_allows(traits, catalog_find(name)))
        text_append(&name, "_32");
    const kernel_row *row = catalog_find(name);
    free(name);
    return row;
}

/* With two links to a line, half the loads that should miss may hit. With a line between links, a
 * cache that hashes its addresses holds twice its size of them. */
static uint32_t line_bytes(const device_traits *traits)
{
    bool wide = traits->vendor_id == VENDOR_ID_NVIDIA || traits->vendor_id == VENDOR_ID_AMD;
    return traits->is_gpu && wide ? 128 : 64;
}

static uint64_t most_groups(const device_traits *traits)
{
    return size_min(MOST_GROUPS, traits->max_groups[0]);
}

/* Two groups that read one line at about the same time make a set seem smaller than it is. */
static void plan_sweep(const device_traits *traits, walk *out)
{
    uint32_t pages = out->order.pages;
    if (plan_is_native(traits)) {
        /* The threads go round evenly spaced. */
        out->groups = (uint32_t)size_max(traits->compute_units, 1);
        out->step = (uint32_t)size_div_up(pages, out->groups);
        return;
    }
    uint64_t resident = plan_units(traits) * UNIT_THREADS / out->row->group[0];
    uint64_t trips_apart = pages / (resident * SWEEP_TRIP_PAGES);
    if (out->in_shared) {
        out->trips = SHARED_TRIPS;
        out->step = 1;
    } else if (!traits->is_gpu || 2 * (uint64_t)pages >= resident * SWEEP_TRIP_PAGES) {
        /* Groups start in order, so these read the set from end to end. A software device runs a
         * group's threads in turn, and its pages must outlast that in the nearest cache. */
        out->trips =
            traits->is_gpu ? (uint32_t)size_min(size_max(trips_apart, 1), LONG_TRIPS / 2) : 1;
        out->step = out->trips * SWEEP_TRIP_PAGES;
    } else {
        /* The groups that run at once cover the set many times. The golden ratio spreads them. */
        out->trips = LONG_TRIPS;
        out->step = (uint32_t)(0.618 * pages) | 1;
    }
}

bool walk_plan(const device_traits *traits, bool chases, bool in_shared, uint64_t bytes,
               uint32_t key, walk *out, fault *why)
{
    if (in_shared && plan_is_native(traits))
        return fault_skip(why, "unsupported", "the CPU has no shared memory");
    const kernel_row *row = find_row(traits, chases, in_shared);
    if (!op_array_fits(traits, ELEMENT_F32, bytes / sizeof(uint32_t), why) ||
        !device_within(bytes, traits->memory_bytes, "bytes of device memory", why) ||
        !device_traits_allow(traits, row, why))
        return false;
    uint32_t pages = (uint32_t)(bytes / PAGE_BYTES);
    ring order = {pages, (1U << ilogb(pages)) - 1,
                  (uint32_t)ilogb((double)PAGE_BYTES / line_bytes(traits)), key};
    *out = (walk){row, chases, in_shared, order, .groups = 1, .trips = 1};
    if (!chases)
        plan_sweep(traits, out);
    else if (in_shared || traits->is_gpu)
        out->behind = (uint32_t)size_min(ring_links(order), LINKS_BEHIND);
    return true;
}

double walk_amount(const walk *launch)
{
    return (double)launch->groups * launch->trips *
           (launch->chases ? CHASE_TRIP_LINKS : SWEEP_TRIP_PAGES * PAGE_BYTES);
}

static bool is_native(const walk *launch)
{
    return launch->row->group[0] == 1;
}

void walk_resize(const device_traits *traits, walk *launch, double amount)
{
    bool by_trips = launch->chases || is_native(launch);
    uint32_t *count = by_trips ? &launch->trips : &launch->groups;
    /* Half the limit, for the other loops. */
    uint64_t most =
        by_trips ? size_min(traits->max_loop_iterations / 2, 16 * MIB)
                 : size_min(most_groups(traits), (UINT32_MAX - launch->order.pages) / launch->step);
    double wanted = round(amount / walk_amount(launch) * *count);
    *count = (uint32_t)fmin(fmax(wanted, 1), (double)most);
}

void walk_advance(walk *launch)
{
    uint64_t moved = launch->chases      ? (uint64_t)launch->trips * CHASE_TRIP_LINKS
                     : is_native(launch) ? (uint64_t)launch->trips * SWEEP_TRIP_PAGES
                                         : (uint64_t)launch->groups * launch->step;
    uint32_t lap = launch->chases ? ring_links(launch->order) : launch->order.pages;
    launch->first = (uint32_t)((launch->first + moved) % lap);
}

uint64_t walk_result_bytes(const device_traits *traits, const walk *launch)
{
    uint64_t words = launch->chases      ? 2 + launch->row->group[0]
                     : is_native(launch) ? launch->groups
                                         : most_groups(traits);
    return words * sizeof(uint32_t);
}

#define RING_ARGS(order)                                                                           \
    arg_word((order).pages), arg_word((order).page_mask), arg_word((order).line_bits),             \
        arg_word((order).key)

void walk_add_step(program *prog, const walk *launch, step_arg set, step_arg results)
{
    uint64_t links = ring_links(launch->order);
    program_step chase = {
        .kernel = launch->row,
        STEP_ARGS(set, results, RING_ARGS(launch->order),
                  arg_word((launch->first + links - launch->behind) % links),
                  arg_word(launch->behind), arg_word(launch->trips), arg_word(1)),
    };
    program_step sweep = {
        .kernel = launch->row,
        .groups = {launch->groups},
        STEP_ARGS(set, results, arg_word(launch->order.pages), arg_word(launch->first),
                  arg_word(launch->step), arg_word(launch->trips)),
    };
    program_add_step(prog, launch->chases ? chase : sweep);
}

void walk_add_fill(const device_traits *traits, program *prog, const walk *launch, step_arg set)
{
    char *name = text_format("%s%s_fill", plan_is_native(traits) ? "native_" : "",
                             launch->chases ? "chase" : "sweep");
    const kernel_row *row = catalog_find(name);
    free(name);
    ring order = launch->order;
    for (uint32_t page = 0; page < order.pages; page += FILL_PAGES) {
        uint64_t pages = size_min(order.pages - page, FILL_PAGES);
        program_step chase = {
            .kernel = row,
            .groups = {(pages << order.line_bits) / row->group[0]},
            STEP_ARGS(set, RING_ARGS(order), arg_word(page << order.line_bits),
                      arg_word(pages << order.line_bits)),
        };
        program_step sweep = {
            .kernel = row, .groups = {pages}, STEP_ARGS(set, arg_word(order.key), arg_word(page))};
        program_add_step(prog, launch->chases ? chase : sweep);
    }
}
