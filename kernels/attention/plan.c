#include "attention/attention.h"

#include "base/sizes.h"
#include "base/text.h"
#include "planning.h"

#include <math.h>

#define CHUNK 8          /* halves in a load */
#define NATIVE_SPAN 512  /* positions in a tile at most, as in cpu.c */
#define NATIVE_LEAST 32  /* positions that are worth a tile */
#define NATIVE_PACK 8    /* queries in a group at most, as in cpu.c */
#define ATTEND_LOOPS 800 /* that a thread runs at most, with the narrowest head */

uint64_t attention_key_run(const device_traits *traits, uint64_t head_size)
{
    return plan_is_native(traits) ? head_size : CHUNK;
}

static const kernel_row *join_kernel(const device_traits *traits)
{
    const kernel_row *wide = catalog_find("join_tiles_256");
    if (plan_is_native(traits))
        return catalog_find("native_join_tiles");
    return traits->is_gpu && plan_allows(traits, wide) ? wide : catalog_find("join_tiles_64");
}

/* Named POSITIONSxQUERIESxELEMENTS: what one group takes, and how much of a head at once. */
static candidate *add_tiled(const device_traits *traits, const attention_problem *problem,
                            const kernel_row *row, uint64_t span, uint64_t pack,
                            candidate_list *out)
{
    unsigned at_once = CHUNK * catalog_constant(row, "CHUNKS");
    candidate *added = candidates_add(out, "%ux%ux%u", (unsigned)span, (unsigned)pack,
                                      at_once ? at_once : (unsigned)problem->head_size);
    uint64_t tiles = size_div_up(problem->position + 1, span);
    uint64_t quads = problem->head_size / 4;
    step_arg records = arg_operand(ATTENTION_RESULT);
    if (tiles > 1)
        records = program_reserve(&added->program, problem->heads * tiles * (quads + 1) * 16);
    float scale = 1 / sqrtf((float)problem->head_size);
    program_step attend = {
        .kernel = row,
        .groups = {tiles, size_div_up(problem->heads / problem->kv_heads, pack), problem->kv_heads},
        .loop_iterations = ATTEND_LOOPS,
        STEP_ARGS(arg_operand(ATTENTION_QKV), arg_operand(ATTENTION_TURNS),
                  arg_operand(ATTENTION_KEYS), arg_operand(ATTENTION_VALUES), records,
                  arg_word(problem->heads), arg_word(problem->kv_heads),
                  arg_word(problem->head_size / CHUNK), arg_word(problem->position),
                  arg_word(problem->capacity), arg_word(problem->rotates_halves),
                  arg_word(problem->fused), arg_value(&scale, sizeof scale)),
    };
    program_step *step = program_add_step(&added->program, attend);
    if (plan_is_native(traits))
        program_add_arg(step, arg_word(span));
    program_step join = {
        .kernel = join_kernel(traits),
        .groups = {problem->heads},
        .loop_iterations = 3 * tiles + ATTEND_LOOPS,
        STEP_ARGS(records, arg_operand(ATTENTION_RESULT), arg_word(quads), arg_word(tiles)),
    };
    if (tiles > 1)
        program_add_step(&added->program, join);
    return added;
}

/* Tiles are cut short until the threads have equal shares, or nearly. */
static void plan_native(const device_traits *traits, const attention_problem *problem,
                        candidate_list *out)
{
    uint64_t threads = size_max(traits->compute_units, 1), seen = problem->position + 1;
    uint64_t tiles = size_div_up(seen, NATIVE_SPAN);
    while (tiles * problem->kv_heads % threads && tiles * problem->kv_heads < 4 * threads &&
           seen / (tiles + 1) >= NATIVE_LEAST)
        tiles++;
    add_tiled(traits, problem, catalog_find("native_attend"), size_div_up(seen, tiles), NATIVE_PACK,
              out);
}

/* One tile saves a launch. A pack reads the cache once for its queries, but leaves fewer groups,
 * so it pays only where they still fill the device. */
static bool is_likely(const device_traits *traits, const attention_problem *problem, uint64_t span,
                      uint64_t pack)
{
    uint64_t seen = problem->position + 1, share = problem->heads / problem->kv_heads;
    if (!traits->is_gpu)
        return span == 64;
    uint64_t groups = size_div_up(seen, span) * size_div_up(share, pack) * problem->kv_heads;
    if (pack > 1)
        return 2 * share > pack && 2 * groups >= plan_units(traits);
    return span >= seen ? span < 2 * seen || span <= 128 : seen > 256;
}

void attention_plan(const device_traits *traits, const attention_problem *problem,
                    candidate_list *out)
{
    if (plan_is_native(traits)) {
        plan_native(traits, problem, out);
        return;
    }
    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        uint32_t pack = catalog_constant(row, "HEADS");
        if (text_equal(row->entry, "attend"))
            add_tiled(traits, problem, row, row->group[0], pack, out)->reserve =
                !is_likely(traits, problem, row->group[0], pack);
    }
}

void attention_plan_rotary(const device_traits *traits, const attention_problem *problem,
                           candidate_list *out)
{
    uint64_t turned = (problem->heads + problem->kv_heads) * problem->head_size;
    uint64_t count = turned + problem->kv_heads * problem->head_size;
    plan_small(traits, "rotary", count,
               (program_step){STEP_ARGS(arg_operand(ATTENTION_QKV), arg_operand(ATTENTION_TURNS),
                                        arg_operand(ATTENTION_RESULT), arg_word(problem->head_size),
                                        arg_word(problem->rotates_halves), arg_word(turned),
                                        arg_word(count))},
               out);
}

void attention_plan_store(const device_traits *traits, const attention_problem *problem,
                          candidate_list *out)
{
    plan_small(traits, "cache_store", problem->kv_heads * problem->head_size / 2,
               (program_step){STEP_ARGS(arg_operand(ATTENTION_QKV), arg_operand(ATTENTION_KEYS),
                                        arg_operand(ATTENTION_VALUES), arg_word(problem->heads),
                                        arg_word(problem->kv_heads), arg_word(problem->head_size),
                                        arg_word(problem->position), arg_word(problem->capacity))},
               out);
}
