/* What a program pays before its first result. Each sample is a process: see startup_steps.c. */
#include "suites/startup.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/child.h"
#include "runner/run.h"
#include "runner/tally.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>

#define MIN_SAMPLES 3

static const key_spec keys[] = {
    {.name = "step",
     .type = KEY_CHOICE,
     .choices = "load open compile alloc dispatch readback",
     .fallback = "load, open, compile, alloc, dispatch, readback",
     .help = "the step to time"},
    {.name = "cache",
     .type = KEY_CHOICE,
     .choices = "warm cold",
     .fallback = "warm, cold",
     .help = "the driver's disk cache: primed by an earlier process, or empty"},
    {0},
};

typedef struct member {
    const plan_case *item;
    series *runs; /* one for each --repeat */
} member;

/* Cases that differ only in their step, which the same processes serve. */
typedef struct cohort {
    run *session;
    target *on;
    const plan_case *first;
    member *members;
    size_t count;
    char *primed; /* the warm cache's folder; NULL when cold */
} cohort;

static work_count work(const json_t *params)
{
    (void)params;
    return (work_count){.ops = 1};
}

/* ---- Private caches ---- */

static bool make_cache(run *session, char **folder, fault *why)
{
    const char *scratch = run_scratch(session, why);
    if (!scratch)
        return false;
    *folder = text_format("%s/cache-XXXXXX", scratch);
    return mkdtemp(*folder) ||
           fault_fail(why, "failed", "can't make %s: %s", *folder, strerror(errno));
}

static int stop_at_data(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)path, (void)walk;
    return type == FTW_F && status->st_size > 0;
}

static bool cache_is_empty(const char *folder)
{
    return nftw(folder, stop_at_data, 8, FTW_PHYS) == 0;
}

/* Drivers and settings installed under the user's home must still be found once HOME has moved. */
static void keep_default(json_t *environment, const char *variable, const char *under_home)
{
    const char *home = getenv("HOME");
    const char *value = getenv(variable);
    if (!home || (value && *value))
        return;
    char *path = text_format("%s/%s", home, under_home);
    json_set_text(environment, variable, path);
    free(path);
}

static json_t *private_environment(const target *on, const char *folder)
{
    json_t *environment = json_object();
    keep_default(environment, "XDG_DATA_HOME", ".local/share");
    keep_default(environment, "XDG_CONFIG_HOME", ".config");
    const char *own = json_get_text(on->properties, "cache_variables");
    char *names = text_format("HOME XDG_CACHE_HOME %s", own ? own : "");
    char *rest = NULL;
    for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        json_set_text(environment, name, folder);
    free(names);
    return environment;
}

/* ---- Sampling ---- */

static json_t *request_for(const cohort *group)
{
    const json_t *params = group->first->params;
    json_t *request = json_object();
    json_set_text(request, "plugin", group->on->plugin_path);
    json_set_count(request, "index", group->on->index);
    json_set_count(request, "seed", group->first->sampling.seed);
    json_object_set_new(request, "replay", json_boolean(json_text_is(params, "mode", "replay")));
    json_object_set_new(request, "block", json_boolean(json_text_is(params, "wait", "block")));
    if (group->on->options)
        json_object_set(request, "options", group->on->options);
    return request;
}

static bool run_process(const cohort *group, json_t **times, fault *why)
{
    char *empty = NULL;
    bool ok = group->primed || make_cache(group->session, &empty, why);
    if (ok) {
        json_t *environment = private_environment(group->on, empty ? empty : group->primed);
        child *process = NULL;
        ok = child_start(STARTUP_ROLE, environment, &process, why);
        if (ok) {
            ok = child_ask(process, request_for(group), group->first->sampling.timeout, times, why);
            child_stop(process);
        }
        json_decref(environment);
    }
    free(empty);
    return ok;
}

static bool warm_up(cohort *group, fault *why)
{
    int64_t count = group->first->sampling.warmup;
    if (json_text_is(group->first->params, "cache", "warm")) {
        if (!make_cache(group->session, &group->primed, why))
            return false;
        count = count < 1 ? 1 : count;
    }
    for (; count > 0 && run_tick(group->session); count--) {
        json_t *times = NULL;
        if (!run_process(group, &times, why))
            return false;
        json_decref(times);
    }
    return true;
}

static bool has_enough(const cohort *group, size_t repeat, double seconds_spent)
{
    const sampling *rules = &group->first->sampling;
    size_t taken = group->members[0].runs[repeat].count;
    if (rules->samples)
        return taken >= rules->samples;
    if (taken < MIN_SAMPLES)
        return false;
    bool converged = true;
    for (size_t i = 0; converged && i < group->count; i++)
        converged = series_converged(&group->members[i].runs[repeat], rules->noise);
    return converged || seconds_spent >= rules->time * (double)group->count;
}

static bool take_samples(const cohort *group, size_t repeat, fault *why)
{
    double start = clock_seconds();
    while (run_tick(group->session) && !has_enough(group, repeat, clock_seconds() - start)) {
        clock_pause(json_get_real(group->first->params, "idle"));
        json_t *times = NULL;
        if (!run_process(group, &times, why))
            return false;
        for (size_t i = 0; i < group->count; i++) {
            const char *step = json_get_text(group->members[i].item->params, "step");
            series_add(&group->members[i].runs[repeat], json_get_real(times, step));
        }
        json_decref(times);
    }
    return true;
}

static bool measure_cohort(cohort *group, fault *why)
{
    if (group->on->retired)
        return fault_skip(why, "retired", "%s", group->on->retired);
    /* A process that holds the device open would spare the next one much of its start. */
    run_stop_workers(group->session);
    bool ok = warm_up(group, why);
    for (size_t repeat = 0; ok && repeat < run_repeats(group->session); repeat++)
        ok = take_samples(group, repeat, why);
    return ok;
}

/* ---- Rows ---- */

static void fill_row(const cohort *group, const member *one, result_row *row)
{
    row->host_us = series_summarize(one->runs, run_repeats(group->session));
    free(row->check);
    row->check = text_copy("reference");
    tally_note_interval(row, &one->item->sampling);
    if (group->primed && cache_is_empty(group->primed))
        row_note(row, "no_disk_cache",
                 "the driver kept nothing on disk, so warm is the same as cold");
}

static bool same_but_for_step(const plan_case *a, const plan_case *b)
{
    json_t *params = json_copy(a->params);
    json_object_set(params, "step", json_object_get(b->params, "step"));
    bool same = json_equal(params, b->params);
    json_decref(params);
    return same;
}

/* Fills `rows`, which parallels the section's cases, for case `first` and its like. */
static void run_cohort(run *session, target *on, const plan_section *section, size_t first,
                       result_row *rows)
{
    cohort group = {.session = session, .on = on, .first = &section->cases[first]};
    for (size_t i = first; i < section->case_count; i++) {
        const plan_case *item = &section->cases[i];
        if (i == first || (same_but_for_step(group.first, item) && !run_find(session, on, item)))
            *ARRAY_PUSH(group.members, group.count) =
                (member){item, memory_zeroed(run_repeats(session), sizeof(series))};
    }
    fault why;
    bool ok = measure_cohort(&group, &why);
    for (size_t i = 0; i < group.count; i++) {
        const member *one = &group.members[i];
        result_row *row = &rows[one->item - section->cases];
        *row = run_blank_row(on, one->item);
        if (!ok)
            row_set_fault(row, &why);
        else if (!run_stopped(session))
            fill_row(&group, one, row);
        for (size_t repeat = 0; repeat < run_repeats(session); repeat++)
            free(one->runs[repeat].values);
        free(one->runs);
    }
    free(group.members);
    free(group.primed);
}

/* Rows are added in the section's order, whichever cohort measured them. */
static void run_on(run *session, target *on, const target *beside, const plan_section *section)
{
    result_row *rows = memory_zeroed(section->case_count, sizeof *rows);
    for (size_t i = 0; i < section->case_count; i++) {
        if (!rows[i].device && !run_stopped(session) && !run_find(session, on, &section->cases[i]))
            run_cohort(session, on, section, i, rows);
        if (!rows[i].device || run_stopped(session)) {
            row_clear(&rows[i]);
            continue;
        }
        if (beside && beside != on) {
            rows[i].baseline_device = text_copy(beside->id);
            rows[i].baseline_case = text_copy(rows[i].case_name);
        }
        run_add(session, &rows[i]);
    }
    free(rows);
}

static void conduct(run *session, const plan_section *section)
{
    fault why;
    const char *baseline = section->cases[0].baseline;
    target *beside = baseline ? run_baseline(session, baseline, &why) : NULL;
    if (baseline && !beside)
        text_complain("[%s] has no baseline: %s", section->name, why.text);
    for (size_t i = 0; run_target_at(session, i); i++)
        run_on(session, run_target_at(session, i), beside, section);
    if (beside)
        run_on(session, beside, NULL, section);
}

const suite suite_startup = {
    .name = "startup",
    .summary = "what a fresh process pays, step by step, before its first result",
    .details =
        "Each sample is a new process, with no other of gpurun's holding the device. It takes six "
        "steps. load: load the plugin and its driver, and list the devices. open: open this one. "
        "compile: build one small kernel, peak's f32 loop. alloc: the first buffer. dispatch: "
        "upload the input, launch one group and wait; drivers that compile or allocate lazily pay "
        "here. readback: the first download.\n"
        "\n"
        "The driver's disk cache is a private folder, never yours: empty for each cold sample, "
        "primed by an earlier process for warm ones. The system's file cache is left as it is.\n"
        "\n"
        "Every process must read back exactly the kernel's expected result.\n"
        "\n"
        "Host time is that one step; add the six for the time to a first result. The steps share "
        "their processes and pool their `time`, and there are at least three samples unless "
        "`samples` says otherwise. A note says when the driver kept nothing on disk.",
    .method = 1,
    .keys = keys,
    .work = work,
    .conduct = conduct,
};
