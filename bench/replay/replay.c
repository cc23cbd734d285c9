/* Runs the search's strategy on a recorded space, for bench/search.py.
 *
 *     replay-search CONFIG SEEDS TRIES <RECORD
 *
 * For each seed it prints the share of the best speed that the strategy found, and random search.
 *
 * A record has a line "POINT MICROSECONDS" for each point, with inf for one that gave no time. */
#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "cli/source.h"
#include "runner/crew.h"
#include "suites/kernel/strategy.h"

#include <math.h>

static plan *load(const char *path)
{
    char *text, *folder = file_folder(path);
    plan_request request = {.name = path, .folder = folder, .suites = source_suites()};
    plan *made = NULL;
    if (config_read_file(path, &text, &request.bytes, stderr)) {
        request.text = text;
        plan_load(&request, &made, stderr);
        free(text);
    }
    free((void *)request.suites);
    free(folder);
    return made;
}

/* Gives the least time, or NAN if the record lacks a point. As many are tried at once as ever are,
 * which is hardest for the strategy. */
static double replay(json_t *description, const json_t *times, uint64_t seed, size_t tries,
                     bool at_random)
{
    strategy way = {.room = space_open(description, seed)};
    const size_t turn = strategy_turn_size(tries, CREW_MOST_WORKERS);
    double best = INFINITY;
    for (size_t done = 0; done < tries && !isnan(best); done = way.count) {
        space_point *drawn = at_random ? space_draw(way.room) : NULL;
        if (drawn)
            strategy_take(&way, drawn);
        else if (at_random || !strategy_propose(&way, size_min(turn, tries - done)))
            break;
        for (size_t i = done; i < way.count && !isnan(best); i++) {
            char *name = space_point_name(way.room, way.taken[i]);
            const char *time = json_get_text(times, name);
            way.taken[i]->time = time ? strtod(time, NULL) : NAN;
            best = time ? fmin(best, way.taken[i]->time) : NAN;
            free(name);
        }
    }
    space_close(way.room);
    strategy_clear(&way);
    return best;
}

static bool replay_seeds(json_t *description, uint64_t seeds, size_t tries)
{
    json_t *times = json_object();
    double best = INFINITY;
    for (char name[256], time[64]; scanf("%255s %63s", name, time) == 2;) {
        json_set_text(times, name, time);
        best = fmin(best, strtod(time, NULL));
    }
    bool whole = true;
    for (uint64_t seed = 1; whole && seed <= seeds; seed++) {
        const double ours = replay(description, times, seed, tries, false);
        const double random = replay(description, times, seed, tries, true);
        whole = !isnan(ours + random);
        if (whole)
            printf("%.5f %.5f\n", best / ours, best / random);
        else
            text_complain("the record lacks a point of this space: record it again");
    }
    json_decref(times);
    return whole;
}

int main(int argc, char **argv)
{
    plan *todo = argc == 4 ? load(argv[1]) : NULL;
    json_t *description = todo ? json_object_get(todo->sections->cases->attachment, "space") : NULL;
    bool done = description != NULL;
    if (!done)
        text_complain("usage: replay-search CONFIG SEEDS TRIES <RECORD, with a budget in CONFIG");
    else
        done = replay_seeds(description, strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
    plan_destroy(todo);
    return done ? 0 : 2;
}
