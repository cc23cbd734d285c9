/* The rows that a device's cost model is fitted on, and those that it is tested on. */
#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>

#define TESTED_SHAPES 20
#define TEST_STREAM 3000
#define WAYS 4

/* Sides from `least` to `most`, each `stride` times the last. A search covers the same ones. */
typedef struct ladder {
    const char *op_name;
    uint64_t least, most, stride;
} ladder;

static const ladder ladders[] = {
    {"add", 256, 16 * MIB, 16},
    {"matvec", 16, 4096, 4},
    {"gemm", 8, 2048, 4},
};
static const char *const ways[WAYS] = {"resident", "vectors", "all", "shared"};

/* One op called one way, and the largest side that it has been measured at. */
typedef struct family {
    const ladder *steps;
    plan_case item;
    uint64_t reach;
    bool ended;
} family;

/* The first of the section's cases that a setting matters to decides it. */
static const char *setting_of(const plan_section *section, const char *key, const char *usual)
{
    for (size_t i = 0; i < section->case_count; i++) {
        offload_call call = call_of(section->cases[i].params);
        bool copies = call.copied[op_operand_count(call.problem.op) - 1];
        if (text_equal(key, "cache") ? call.has_weights : copies)
            return json_get_text(section->cases[i].params, key);
    }
    return usual;
}

static plan_case case_of(const plan_section *section, const char *op_name, const char *way)
{
    bool copies = text_has_word("vectors all", way);
    plan_case item = section->cases[0];
    item.label = NULL;
    item.params =
        json_pack("{sssissssssssssss}", "op", op_name, "size", 1, "data", way, "memory",
                  copies ? setting_of(section, "memory", "pageable") : "pageable", "cache",
                  text_equal(op_name, "add") ? "warm" : setting_of(section, "cache", "cold"),
                  "variant", "tuned", "mode", "direct", "wait", "spin");
    return item;
}

static void climb(run *session, target *on, family *kin, size_t count)
{
    const ladder *steps = kin[0].steps;
    unsigned dimensions = call_dimensions(steps->op_name);
    for (uint64_t side = steps->least; side <= steps->most; side *= steps->stride) {
        challenger field[WAYS];
        family *members[WAYS];
        size_t entered = 0;
        for (size_t i = 0; i < count; i++) {
            if (!kin[i].ended) {
                members[entered] = &kin[i];
                field[entered++] = (challenger){on, .item = &kin[i].item};
            }
        }
        if (!entered || run_stopped(session))
            return;
        char *size = call_size_text((uint64_t[]){side, side, side}, dimensions);
        contest_run(session, field, entered, size, "fit");
        free(size);
        double growth = pow((double)steps->stride, dimensions);
        for (size_t i = 0; i < entered; i++) {
            members[i]->reach = field[i].timed ? side : members[i]->reach;
            members[i]->ended =
                !field[i].timed || !contest_affords(field[i].item, field[i].device.median * growth);
        }
    }
}

static void measure_parts(run *session, target *on, const plan_section *section)
{
    static const json_int_t batches[] = {1, 8, 64};
    static const json_int_t sizes[] = {64, 64 * KIB, 4 * MIB};
    const plan_case *like = &section->cases[0];
    for (size_t i = 0; i < COUNT_OF(batches); i++)
        contest_probe(session, on, like, "dispatch",
                      json_pack("{sIss}", "batch", batches[i], "order", "dependent"));
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        contest_probe(session, on, like, "transfer",
                      json_pack("{sIssss}", "size", sizes[i / 2], "direction",
                                i % 2 ? "download" : "upload", "memory",
                                setting_of(section, "memory", "pageable")));
}

/* Within the ladder, and with sides up to four times apart. Each side is an odd multiple of a
 * small power of two, so that it is no step of a ladder. */
static char *draw_shape(const family *kin, uint64_t stream)
{
    float draws[4];
    random_floats(stream, 0, COUNT_OF(draws), draws);
    double least = 2.0 * (double)kin->steps->least;
    double most = (double)kin->reach / 2;
    double middle = least * pow(most / least, (draws[3] + 1) / 2);
    uint64_t sides[3];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        uint64_t side = (uint64_t)(middle * pow(2, draws[i]));
        uint64_t grain = side >= 256 ? 8 : 4;
        sides[i] = (side / grain | 1) * grain;
    }
    return call_size_text(sides, call_dimensions(kin->steps->op_name));
}

static void measure_tests(run *session, target *on, const family *families, size_t count)
{
    json_t *tested = json_object(); /* a set, since a short ladder may give one shape twice */
    for (size_t turn = 0; json_object_size(tested) < TESTED_SHAPES && turn < TESTED_SHAPES * count;
         turn++) {
        const family *kin = &families[turn % count];
        if (kin->reach < 4 * kin->steps->least || run_stopped(session))
            continue;
        char *size = draw_shape(kin, random_stream(kin->item.sampling.seed, TEST_STREAM + turn));
        contest_run(session, &(challenger){on, .item = &kin->item}, 1, size, "test");
        text_append(&size, " of family %zu", turn % count);
        json_object_set_new(tested, size, json_true());
        free(size);
    }
    json_decref(tested);
}

/* By another section; this one's own rows are found again by the contests, as on --resume. */
static bool was_calibrated(run *session, const target *on, const plan_section *section)
{
    const results *record = run_results(session);
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++)
        if (json_text_is(row->chosen, "probe", "test") && text_equal(row->device, on->id) &&
            !text_equal(row->section, section->name))
            return true;
    return false;
}

void offload_calibrate(run *session, target *on, const plan_section *section)
{
    if (run_stopped(session) || was_calibrated(session, on, section))
        return;
    family families[COUNT_OF(ladders) * WAYS];
    size_t count = 0;
    for (const ladder *steps = ladders; steps < ladders + COUNT_OF(ladders); steps++) {
        size_t first = count;
        for (size_t way = 0; way < WAYS; way++)
            if (!text_equal(steps->op_name, "add") || !text_equal(ways[way], "vectors"))
                families[count++] =
                    (family){steps, case_of(section, steps->op_name, ways[way]), 0, false};
        climb(session, on, &families[first], count - first);
    }
    measure_parts(session, on, section);
    measure_tests(session, on, families, count);
    for (size_t i = 0; i < count; i++)
        json_decref(families[i].item.params);
}
