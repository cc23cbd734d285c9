/* A run's state: its rows, its progress and its devices. */
#include "runner/session.h"

#include "base/file.h"
#include "base/launcher.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/backend_set.h"
#include "runner/measurement.h"

#include <errno.h>
#include <math.h>
#include <string.h>

target *run_target_at(run *session, size_t index)
{
    return index < session->target_count ? session->options->targets[index] : NULL;
}

results *run_results(run *session)
{
    return session->options->record;
}

json_t *run_memo(run *session)
{
    return session->memo;
}

unsigned run_repeats(const run *session)
{
    return session->options->repeats;
}

bool run_stopped(const run *session)
{
    return session->stopped;
}

bool run_tick(run *session)
{
    const run_options *options = session->options;
    if (!session->stopped && options->tick)
        session->stopped = !options->tick(options->context, &session->progress);
    return !session->stopped;
}

void run_stop_workers(run *session)
{
    backend_set_stop_workers(session->options->backends, true);
}

const char *run_scratch(run *session, fault *why)
{
    if (session->scratch)
        return session->scratch;
    const char *parent = getenv("TMPDIR");
    char *folder = text_format("%s/gpurun-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(folder))
        return session->scratch = folder;
    fault_set(why, OUTCOME_FAILED, "file", "cannot make the folder %s: %s", folder,
              strerror(errno));
    free(folder);
    return NULL;
}

target *run_baseline(run *session, const char *backend, fault *why)
{
    for (size_t i = 0; i < session->target_count; i++)
        if (strcasecmp(run_target_at(session, i)->backend, backend) == 0)
            return run_target_at(session, i);
    backend_entry *found = backend_set_find(session->options->backends, backend);
    target *best = found ? backend_set_best(found) : NULL;
    if (!best) {
        fault_set(why, OUTCOME_SKIPPED, "unavailable", "the baseline %s is unavailable: %s",
                  backend, found ? found->reason : "it has no plugin");
        return NULL;
    }
    if (!target_is_gpu(best) && launcher_shares_cores()) {
        fault_set(why, OUTCOME_SKIPPED, "unavailable",
                  "the baseline %s is left out, since other ranks share these cores", backend);
        return NULL;
    }
    results *record = run_results(session);
    if (!results_device(record, best->id)) {
        if (!backend_set_open(session->options->backends, best, why))
            return NULL;
        json_array_append_new(record->devices, target_describe(best));
    }
    return best;
}

target *run_target_named(run *session, const char *id)
{
    for (size_t i = 0; i < session->target_count; i++)
        if (text_equal(run_target_at(session, i)->id, id))
            return run_target_at(session, i);
    const char *backend = json_get_text(results_device(run_results(session), id), "backend");
    fault ignored;
    target *beside = backend ? run_baseline(session, backend, &ignored) : NULL;
    return beside && text_equal(beside->id, id) ? beside : NULL;
}

static char *row_key(const char *section, const char *device, const char *case_name)
{
    return text_format("%s\n%s\n%s", section, device, case_name);
}

static result_row *find_row(const run *session, const char *section, const char *device,
                            const char *case_name)
{
    char *key = row_key(section, device, case_name);
    const json_t *index = json_object_get(session->rows, key);
    free(key);
    return index ? &session->options->record->rows[json_integer_value(index)] : NULL;
}

const result_row *run_find(const run *session, const target *on, const plan_case *item)
{
    char *name = plan_case_name(item);
    const result_row *row = find_row(session, item->section, on->id, name);
    free(name);
    return row;
}

static void index_row(run *session, size_t index)
{
    const result_row *row = &run_results(session)->rows[index];
    char *key = row_key(row->section, row->device, row->case_name);
    json_object_set_new_nocheck(session->rows, key, json_integer((json_int_t)index));
    free(key);
}

result_row run_blank_row(const target *on, const plan_case *item)
{
    return (result_row){
        .device = text_copy(on->id),
        .section = text_copy(item->section),
        .label = text_copy(item->label),
        .suite = text_copy(item->suite->name),
        .case_name = plan_case_name(item),
        .method = item->suite->method,
        .params = json_copy(item->params),
        .check = text_copy("none"),
        .work = item->suite->work(item->params),
    };
}

static bool counts_as_progress(const run *session, const result_row *row)
{
    if (session->section && session->section->searched)
        return false;
    for (size_t i = 0; !row_is_probe(row) && i < session->target_count; i++)
        if (text_equal(row->device, session->options->targets[i]->id))
            return true;
    return false;
}

static void advance(run *session, double cases)
{
    session->progress.done = fmin(session->progress.done + cases, session->progress.total);
}

void run_advance(run *session, double cases, const char *detail)
{
    advance(session, cases);
    snprintf(session->progress.detail, sizeof session->progress.detail, "%s", detail ? detail : "");
    run_tick(session);
}

static void report_row(run *session, const result_row *row)
{
    const run_options *options = session->options;
    if (options->row_added)
        options->row_added(options->context, row);
    run_tick(session);
}

void run_add(run *session, result_row *row)
{
    if (session->stopped || find_row(session, row->section, row->device, row->case_name)) {
        row_clear(row);
        return;
    }
    results *record = run_results(session);
    const result_row *added = results_add(record, row);
    index_row(session, record->row_count - 1);
    session->unfinished += added->unfinished != NULL;
    if (session->cases_to_come && counts_as_progress(session, added)) {
        session->cases_to_come--;
        advance(session, measurement_progress(added));
    }
    report_row(session, added);
}

void run_amend(run *session, const result_row *row)
{
    result_row *known = find_row(session, row->section, row->device, row->case_name);
    if (session->stopped || !known)
        return;
    if (counts_as_progress(session, row))
        advance(session, measurement_progress(row) - measurement_progress(known));
    result_row copy = row_copy(row);
    row_clear(known);
    *known = copy;
    report_row(session, known);
}

static char *tile_key(const char *backend, const char *case_name)
{
    return text_format("%s\n%s", backend, case_name);
}

static json_t *tiles_of(const results *earlier)
{
    json_t *tiles = json_object();
    for (size_t i = 0; earlier && i < earlier->row_count; i++) {
        const result_row *row = &earlier->rows[i];
        const char *backend = json_get_text(results_device(earlier, row->device), "backend");
        json_t *tile = json_object_get(row->chosen, "tile");
        if (!backend || !json_is_string(tile))
            continue;
        char *key = tile_key(backend, row->case_name);
        json_object_set_nocheck(tiles, key, tile);
        free(key);
    }
    return tiles;
}

const char *session_earlier_tile(const run *session, const target *on, const plan_case *item)
{
    char *name = plan_case_name(item);
    char *key = tile_key(on->backend, name);
    const char *tile = json_get_text(session->tiles, key);
    free(key);
    free(name);
    return tile;
}

static bool beat(void *context)
{
    return run_tick(context);
}

const plan_section *session_section(const run *session, const char *name)
{
    const plan *todo = session->options->plan;
    for (size_t i = 0; i < todo->section_count; i++)
        if (text_equal(todo->sections[i].name, name))
            return &todo->sections[i];
    return NULL;
}

void session_enter(run *session, const plan_section *section)
{
    const plan_section *last = session->section;
    if (!section)
        return;
    if (last && last->suite->forget && last->suite != section->suite)
        run_stop_workers(session);
    session->section = section;
    session->progress.section = section->name;
}

/* The first round of a section that runs itself, or of all up to the next that does. Returns
 * the section after them. */
static const plan_section *begin_sections(run *session, const plan_section *first,
                                          const plan_section *end)
{
    const plan_section *after = first + 1;
    while (!first->suite->run_section && after < end && !after->suite->run_section)
        after++;
    session->cases_to_come = 0;
    for (const plan_section *section = first; section < after && !first->searched; section++)
        session->cases_to_come += section->case_count * session->target_count;
    session_enter(session, first);
    if (first->suite->run_section)
        first->suite->run_section(session, first);
    else
        session_first_round(session, first, (size_t)(after - first));
    advance(session, (double)session->cases_to_come);
    return after;
}

bool run_plan(const run_options *options)
{
    const plan *todo = options->plan;
    run session = {options, .rows = json_object(), .evidence = json_object(), .memo = json_object(),
                   .tiles = tiles_of(options->earlier)};
    while (options->targets[session.target_count])
        session.target_count++;
    for (size_t i = 0; i < options->record->row_count; i++)
        index_row(&session, i);
    for (size_t i = 0; i < todo->section_count; i++)
        session.progress.total += (double)(todo->sections[i].case_count * session.target_count);

    child_set_heartbeat(beat, &session);
    session_compile_ahead(&session);
    const plan_section *end = todo->sections + todo->section_count;
    for (const plan_section *next = todo->sections; next < end && run_tick(&session);)
        next = begin_sections(&session, next, end);
    run_complete(&session);
    session_add_energy(&session);
    child_set_heartbeat(NULL, NULL);

    if (session.scratch)
        file_remove_tree(session.scratch);
    free(session.scratch);
    json_decref(session.memo);
    json_decref(session.tiles);
    json_decref(session.evidence);
    json_decref(session.rows);
    return !session.stopped;
}
