/* What a program pays before its first result. Each sample is a process: see startup_steps.c. */
#include "suites/startup.h"

#include "base/clock.h"
#include "base/text.h"
#include "runner/child.h"
#include "runner/message.h"
#include "runner/run.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>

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

static json_t *request_for(const share *part)
{
    const json_t *params = part->item->params;
    json_t *request = json_object();
    json_set_text(request, "plugin", part->on->plugin_path);
    json_set_count(request, "index", part->on->index);
    json_set_count(request, "seed", part->item->sampling.seed);
    json_object_set_new(request, "replay", json_boolean(json_text_is(params, "mode", "replay")));
    json_object_set_new(request, "block", json_boolean(json_text_is(params, "wait", "block")));
    if (part->on->options)
        json_object_set(request, "options", part->on->options);
    return request;
}

/* `primed` is the warm cache's folder, or NULL. `times` may be NULL. */
static bool run_process(run *session, const share *part, const char *primed, json_t **times,
                        fault *why)
{
    if (!run_tick(session))
        return fault_fail(why, "stopped", "the run was stopped");
    /* A process that holds the device open would spare this one much of its start. */
    run_stop_workers(session);
    char *empty = NULL;
    bool ok = primed || make_cache(session, &empty, why);
    if (ok) {
        json_t *environment = private_environment(part->on, primed ? primed : empty);
        child *process = NULL;
        ok = child_start(STARTUP_ROLE, environment, &process, why);
        if (ok) {
            ok = child_ask(process, request_for(part), part->item->sampling.timeout, times, why);
            child_stop(process);
        }
        json_decref(environment);
    }
    free(empty);
    return ok;
}

/* Cases that differ only in their step are a cohort, which the same processes serve. It keeps
 * `primed`, its last `fault`, and of its latest share the `index`, `times` and `seconds`. */
static json_t *cohort_of(run *session, const share *part)
{
    plan_case stepless = *part->item;
    stepless.params = json_copy(stepless.params);
    json_object_del(stepless.params, "step");
    char *name = plan_case_name(&stepless);
    json_t *cohorts = json_ensure(run_memo(session), "startup", JSON_OBJECT);
    cohorts = json_ensure(cohorts, stepless.section, JSON_OBJECT);
    json_t *cohort =
        json_ensure(json_ensure(cohorts, part->on->id, JSON_OBJECT), name, JSON_OBJECT);
    free(name);
    json_decref(stepless.params);
    return cohort;
}

static bool warm_up(run *session, const share *part, json_t *cohort, fault *why)
{
    int64_t count = part->item->sampling.warmup;
    if (json_text_is(part->item->params, "cache", "warm")) {
        char *folder = NULL;
        bool made = make_cache(session, &folder, why);
        json_set_text(cohort, "primed", folder);
        free(folder);
        if (!made)
            return false;
        count = count < 1 ? 1 : count;
    }
    for (; count > 0; count--)
        if (!run_process(session, part, json_get_text(cohort, "primed"), NULL, why))
            return false;
    return true;
}

static bool run_processes(run *session, const share *part, json_t *cohort, fault *why)
{
    if (part->on->retired)
        return fault_skip(why, "retired", "%s", part->on->retired);
    if (!json_object_get(cohort, "times") && !warm_up(session, part, cohort, why))
        return false;
    json_t *all = json_array();
    json_object_set_new(cohort, "times", all);
    json_set_count(cohort, "index", part->index);
    run_stop_workers(session);
    double start = clock_seconds();
    do {
        clock_pause(json_get_real(part->item->params, "idle"));
        json_t *times = NULL;
        if (!run_process(session, part, json_get_text(cohort, "primed"), &times, why))
            return false;
        json_array_append_new(all, times);
    } while (part->samples ? json_array_size(all) < part->samples
                           : clock_seconds() - start < part->seconds);
    json_set_real(cohort, "seconds", clock_seconds() - start);
    return true;
}

static bool take_share(run *session, share *part, fault *why)
{
    json_t *cohort = cohort_of(session, part);
    if (message_is_fault(json_object_get(cohort, "fault"), why))
        return false;
    bool taken = json_object_get(cohort, "times") && json_get_count(cohort, "index") == part->index;
    if (!taken && !run_processes(session, part, cohort, why)) {
        json_object_set_new(cohort, "fault", message_of_fault(why));
        return false;
    }
    const json_t *all = json_object_get(cohort, "times");
    const char *step = json_get_text(part->item->params, "step");
    for (size_t i = 0; i < json_array_size(all); i++)
        series_add(&part->host, json_get_real(json_array_get(all, i), step));
    part->setup_seconds = json_get_real(cohort, "seconds") - part->seconds;
    part->remarks.check = text_copy("reference");
    const char *primed = json_get_text(cohort, "primed");
    if (primed && cache_is_empty(primed))
        row_note(&part->remarks, "no_disk_cache",
                 "the driver kept nothing on disk, so warm is the same as cold");
    return true;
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
        "their processes, and there are at least four samples unless "
        "`samples` says otherwise. A note says when the driver kept nothing on disk.",
    .method = 1,
    .keys = keys,
    .work = work,
    .take_share = take_share,
};
