#include "peak/peak.h"

#include "base/sizes.h"
#include "base/text.h"
#include "planning.h"

#include <stdio.h>

/* Enough that loading the seeds and storing the sums cost nothing beside the loop. */
#define FIRST_TRIPS 64
/* Half precision holds whole numbers up to 2048. Seeds and steps take some of them. */
#define MAX_TRIPS 1024
#define MAX_LANES (16 * MIB)
#define GUESSED_UNITS 16

/* How early the row's best format comes among the device's; SIZE_MAX if it has none of them. */
static size_t format_rank(const kernel_row *row, const char *formats)
{
    size_t rank = 0;
    for (char format[64]; text_next_word(&formats, format, sizeof format); rank++) {
        for (const kernel_image *image = row->images; image && image->format; image++) {
            if (text_equal(image->format, format))
                return rank;
        }
    }
    return SIZE_MAX;
}

/* `best` comes earlier in the catalogue, or is NULL. */
static bool is_better(const device_traits *traits, const kernel_row *row, const kernel_row *best)
{
    if (catalog_constant(row, "PAIRED"))
        return traits->is_gpu && traits->vendor_id == VENDOR_ID_AMD;
    /* wgpu can't cast a pair of halves to a word. */
    if (catalog_constant(row, "WORDS"))
        return traits->vendor_id == VENDOR_ID_NVIDIA && text_has_word(traits->formats, "glsl");
    return !best || format_rank(row, traits->formats) < format_rank(best, traits->formats);
}

bool peak_choose(const device_traits *traits, const element_type *type, peak_launch *launch,
                 fault *why)
{
    char entry[16];
    snprintf(entry, sizeof entry, "peak_%s", type->name);
    const kernel_row *best = NULL, *row;
    for (size_t i = 0; (row = catalog_at(i)); i++)
        if (text_equal(row->entry, entry) && plan_allows(traits, row) &&
            is_better(traits, row, best))
            best = row;
    if (!best)
        return fault_skip(why, "unsupported", "the device has no %s arithmetic", type->name);
    *launch = (peak_launch){.row = best,
                            .chains = catalog_constant(best, "CHAINS"),
                            .steps = catalog_constant(best, "STEPS"),
                            .lanes_per_group = best->group[0] * catalog_constant(best, "LANES"),
                            .groups = 1,
                            .trips = 1};
    return true;
}

uint64_t peak_out_bytes(const peak_launch *launch)
{
    return (uint64_t)launch->groups * launch->lanes_per_group * sizeof(uint32_t);
}

void peak_add_step(program *prog, const peak_launch *launch, step_arg seeds, step_arg sums)
{
    program_step step = {
        .kernel = launch->row,
        .groups = {launch->groups},
        STEP_ARGS(seeds, sums, arg_word(launch->trips), arg_word((uint32_t)launch->a),
                  arg_word((uint32_t)launch->b), arg_word((uint32_t)launch->c)),
    };
    program_add_step(prog, step);
}

void peak_set_size(const device_traits *traits, peak_launch *launch, uint64_t groups,
                   uint64_t trips)
{
    uint64_t bytes = size_min(traits->max_binding_bytes, traits->max_buffer_bytes / 2);
    uint64_t lanes = size_min(MAX_LANES, bytes / sizeof(uint32_t));
    groups = size_min(groups, size_min(lanes / launch->lanes_per_group, traits->max_groups[0]));
    /* Half the limit, in case the driver counts more than the trips. */
    trips = size_min(trips, size_min(MAX_TRIPS, traits->max_loop_iterations / 2));
    launch->groups = (uint32_t)size_max(groups, 1);
    launch->trips = (uint32_t)size_max(trips, 1);
}

/* Groups grow first, in multiples of the compute units, so that all units finish together. */
void peak_plan_sizes(const device_traits *traits, peak_launch launch, candidate_list *out)
{
    peak_set_size(traits, &launch, traits->compute_units ? traits->compute_units : GUESSED_UNITS,
                  FIRST_TRIPS);
    for (candidate *added; (added = candidates_add(out, "%ux%u", launch.groups, launch.trips));) {
        step_arg sums = program_reserve(&added->program, peak_out_bytes(&launch));
        peak_add_step(&added->program, &launch, arg_operand(0), sums);
        uint64_t groups = launch.groups, trips = launch.trips;
        peak_set_size(traits, &launch, 2 * groups, trips);
        if (launch.groups != 2 * groups)
            peak_set_size(traits, &launch, groups, 2 * trips);
    }
}
