/* The candidates on packed weights. */
#include "matvec/matvec.h"

#include "base/sizes.h"
#include "base/text.h"
#include "matvec/packed.h"
#include "native/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MOST_ROWS 64 /* of a group: by then fetching x is a small part of its work */
/* A compute unit has enough loads in flight with so many threads, and room for no more. */
#define THREADS_A_UNIT 1024
#define STEP_BYTES 3400 /* of a row, that 256 threads take in one step, at most */
#define FEWEST_LANES 4  /* as in the kernel */

static uint32_t options_of(const matvec_layer *layer)
{
    return (layer->normed ? OPTION_NORMED : 0U) | (layer->biased ? OPTION_BIASED : 0U) |
           (layer->gated ? OPTION_GATED : 0U) | (layer->residual ? OPTION_RESIDUAL : 0U) |
           (layer->accumulates ? OPTION_ACCUMULATES : 0U);
}

/* x stands in for what the layer doesn't use. */
static step_arg operand_if(bool used, uint32_t operand)
{
    return arg_operand(used ? operand : MATVEC_X);
}

/* `share` is the kernel's word for how the rows are shared out. */
static void add_launch(candidate *added, const matvec_layer *layer, program_step step,
                       uint64_t share)
{
    step_arg args[] = {
        arg_operand(MATVEC_W),
        arg_operand(MATVEC_W),
        arg_operand(MATVEC_X),
        operand_if(layer->normed, MATVEC_NORM),
        operand_if(layer->biased, MATVEC_BIAS),
        operand_if(layer->residual, MATVEC_RESIDUAL),
        arg_operand(MATVEC_Y),
        arg_word(layer->rows),
        arg_word(layer->columns),
        arg_word(share),
        arg_word(options_of(layer)),
        arg_word(layer->offset),
        arg_value(&layer->epsilon, sizeof layer->epsilon),
    };
    step.args = args;
    step.arg_count = sizeof args / sizeof *args;
    if (added)
        program_add_step(&added->program, step);
}

static uint64_t sides_of(const matvec_layer *layer)
{
    return layer->gated ? 2 : 1;
}

static const kernel_row *find_kernel(const char *prefix, const element_type *type,
                                     const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "%s_%s%s", prefix, type->name, suffix);
    return catalog_find(name);
}

static void plan_native(const device_traits *traits, const matvec_layer *layer, candidate_list *out)
{
    const kernel_row *row = find_kernel("native_matvec", layer->type, "");
    uint64_t bytes = element_bytes(layer->type, sides_of(layer) * layer->rows * layer->columns);
    uint64_t tiles = size_div_up(layer->rows, CPU_TILE_ROWS);
    /* x, as floats or as bytes with two floats a run. */
    uint64_t x_bytes = size_round_up(layer->columns, 64) * (layer->type->format ? 3 : 8) / 2;
    native_choices choices = native_group_choices(traits, bytes / NATIVE_GRAIN_BYTES);
    for (size_t i = 0; row && i < choices.count; i++) {
        native_cut cut = native_cut_into(tiles, choices.groups[i], 1);
        program_step step = {.kernel = row,
                             .groups = {cut.groups},
                             .shared_bytes = (uint32_t)size_min(x_bytes, UINT32_MAX)};
        add_launch(candidates_add(out, "g%" PRIu64, cut.groups), layer, step, cut.each);
    }
}

/* Named ROWSxLANES: a group's rows of W and a row's threads. */
static void add_portable(const device_traits *traits, const matvec_layer *layer,
                         const kernel_row *row, uint32_t rows, bool reserve, candidate_list *out)
{
    uint32_t lanes = row->group[0] / rows;
    uint64_t unit =
        layer->type->format ? UNIT_COLUMNS : FLOAT_UNIT_BYTES / layer->type->block_bytes;
    uint64_t steps = size_div_up(layer->columns, unit * lanes * catalog_constant(row, "LOADS"));
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(layer->rows, rows / sides_of(layer))},
        .loop_iterations = steps + 1,
    };
    candidate *added = candidates_add(out, "%ux%u%s", rows, lanes, row->features ? "/dot" : "");
    added->reserve = reserve;
    add_launch(added, layer, plan_folded(traits, step), (uint64_t)__builtin_ctz(lanes));
}

/* First the fewest rows with which all groups run at once: a second wave would fetch x again, and
 * wait out memory's latency again. Then the others, the nearest first: many short
 * waves can still win, since they share the work out more evenly. */
static void plan_kernel(const device_traits *traits, const matvec_layer *layer,
                        const kernel_row *row, bool reserve, candidate_list *out)
{
    const uint32_t fewest = GPU_TILE_ROWS * (uint32_t)sides_of(layer);
    const uint64_t wave = plan_units(traits) * THREADS_A_UNIT / row->group[0];
    const uint64_t most = size_min(MOST_ROWS, row->group[0] / FEWEST_LANES);
    uint32_t likeliest = fewest;
    while (likeliest < most && layer->rows * sides_of(layer) > wave * likeliest)
        likeliest *= 2;
    add_portable(traits, layer, row, likeliest, reserve, out);
    for (uint32_t apart = 2; apart <= MOST_ROWS / GPU_TILE_ROWS; apart *= 2) {
        const uint32_t choices[] = {likeliest / apart, likeliest * apart};
        for (size_t i = 0; i < 2; i++)
            if (choices[i] >= fewest && choices[i] <= most)
                add_portable(traits, layer, row, choices[i], reserve || !traits->is_gpu, out);
    }
}

static void plan_portable(const device_traits *traits, const matvec_layer *layer,
                          candidate_list *out)
{
    /* A long row takes fewer steps in a large group, which counts while rows are few. */
    bool long_rows = element_bytes(layer->type, layer->columns) > STEP_BYTES &&
                     layer->rows <= plan_units(traits) * 2 * GPU_TILE_ROWS;
    const char *const kinds[] = {long_rows ? "_512_dot" : "_256_dot",
                                 long_rows ? "_256_dot" : "_512_dot", long_rows ? "_512" : "_256",
                                 long_rows ? "_256" : "_512", "_64"};
    bool has_dot = false;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const kernel_row *row = find_kernel("matvec", layer->type, kinds[i]);
        if (!row || (row->features && !plan_allows(traits, row)))
            continue;
        has_dot |= row->features != NULL;
        bool small = strcmp(kinds[i], "_64") == 0;
        plan_kernel(traits, layer, row,
                    traits->is_gpu ? small || (has_dot && !row->features) : !small, out);
    }
}

void matvec_plan_layer(const device_traits *traits, const matvec_layer *layer, candidate_list *out)
{
    if (plan_is_native(traits))
        plan_native(traits, layer, out);
    else
        plan_portable(traits, layer, out);
}

bool matvec_layer_candidates(const device_traits *traits, const matvec_layer *layer,
                             candidate_list *out, fault *why)
{
    *out = (candidate_list){0};
    matvec_weights one = {layer->type, layer->rows, layer->columns,
                          .tile_rows = matvec_tile_rows(traits)};
    if (!op_blocks_divide(layer->type, layer->columns, why) ||
        !op_array_fits(traits, layer->type, size_mul(matvec_packed_elements(&one), sides_of(layer)),
                       why))
        return false;
    matvec_plan_layer(traits, layer, out);
    return out->count ? candidates_keep_feasible(traits, out, why)
                      : fault_skip(why, "unsupported", "no kernel takes weights of the type %s",
                                   layer->type->name);
}
