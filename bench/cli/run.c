/* `gpurun [options] [config]`: from the flags to the exit status. */
#include "base/host.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/run_flags.h"
#include "cli/source.h"
#include "config/values.h"
#include "cli/anonymize.h"
#include "runner/selection.h"
#include "suites/registry.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_REPEATS 1000
#define START_GRACE_S 2.0

typedef struct invocation {
    const json_t *flags;
    const report_format *format;
    unsigned repeats;
    outputs *files;
    run_source source;
    backend_set *backends;
    target **targets;
    results *record;
    progress_line progress;
    bool output_lost;
} invocation;

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

static void catch_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction action;
        /* nohup, and a shell's background jobs, have chosen to ignore theirs. */
        if (sigaction(stopping[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(stopping[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    /* These become write errors, so that the other outputs are still written. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool reader_has_gone(void)
{
    struct pollfd out = {STDOUT_FILENO, 0, 0};
    return poll(&out, 1, 0) > 0 && (out.revents & POLLERR);
}

static void row_added(void *context, const result_row *row)
{
    invocation *call = context;
    call->output_lost = call->output_lost || !outputs_add_row(call->files, call->record, row);
}

static bool tick(void *context, const run_progress *progress)
{
    invocation *call = context;
    progress_draw(&call->progress, progress);
    call->output_lost = call->output_lost || !outputs_tick(call->files, call->record);
    if (!stop_signal && reader_has_gone())
        stop_signal = SIGPIPE;
    return !stop_signal && !call->output_lost;
}

static bool read_flags(invocation *call)
{
    const json_t *operands = json_object_get(call->flags, "");
    if (json_array_size(operands) > 1) {
        text_complain("expected one config file, but got '%s' and '%s'; --help shows the usage",
                      flags_text(call->flags, ""), json_string_value(json_array_get(operands, 1)));
        return false;
    }
    const char *repeat = flags_text(call->flags, "repeat");
    uint64_t repeats = 1;
    value_error ignored;
    if (repeat && (!value_count(repeat, &repeats, &ignored) || !repeats || repeats > MAX_REPEATS)) {
        text_complain("--repeat takes a number from 1 to %d, not '%s'", MAX_REPEATS, repeat);
        return false;
    }
    call->repeats = (unsigned)repeats;
    call->format = flags_format(call->flags);
    return call->format;
}

/* A saved run is resumed or repeated with its own count. */
static bool settle_repeats(invocation *call)
{
    const results *saved = call->source.resumed ? call->source.resumed : call->source.earlier;
    if (!saved || !saved->repeat || saved->repeat > MAX_REPEATS)
        return true;
    if (!flags_text(call->flags, "repeat"))
        call->repeats = (unsigned)saved->repeat;
    if (!call->source.resumed || call->repeats == saved->repeat)
        return true;
    text_complain("cannot resume with --repeat=%u: the run was started with %u", call->repeats,
                  (unsigned)saved->repeat);
    return false;
}

static int load(invocation *call)
{
    int status = read_flags(call) ? outputs_plan(call->flags, &call->files) : EXIT_USAGE;
    if (status != EXIT_OK)
        return status;
    const char *config = flags_text(call->flags, "");
    bool resume = flags_text(call->flags, "resume");
    const char *resume_path = resume ? outputs_results_path(call->files) : NULL;
    if (resume && !resume_path) {
        text_complain("--resume needs a results file: --resume=FILE, or --output=FILE.json");
        return EXIT_USAGE;
    }
    if (!source_load(call->flags, resume_path, &call->source) || !settle_repeats(call))
        return EXIT_USAGE;
    const char *clash = config ? outputs_replacing(call->files, config, &call->source) : NULL;
    if (clash) {
        text_complain("--output=%s would overwrite %s, which is the config", clash,
                      strcmp(config, "-") == 0 ? "standard input" : config);
        return EXIT_USAGE;
    }
    if (call->source.resumed)
        outputs_continue(call->files, call->source.resumed);
    return EXIT_OK;
}

static void list_cases(const plan *todo)
{
    size_t total = 0, searches = 0;
    for (size_t i = 0; i < todo->section_count; i++) {
        searches += todo->sections[i].searched ? todo->sections[i].case_count : 0;
        for (size_t j = 0; j < todo->sections[i].case_count; j++, total++) {
            const plan_case *item = &todo->sections[i].cases[j];
            char *name = plan_case_name(item);
            char *line = item->label
                             ? text_format("[%s] %s \"%s\"", item->section, name, item->label)
                             : text_format("[%s] %s", item->section, name);
            char *printable = text_printable(line, false);
            puts(printable);
            free(printable);
            free(line);
            free(name);
        }
    }
    printf("%zu case%s on each device", total, total == 1 ? "" : "s");
    if (searches)
        printf(", of which %zu %s", searches, searches == 1 ? "is a search" : "are searches");
    puts("");
}

static double longest_timeout(const plan *todo)
{
    double longest = 0;
    for (size_t i = 0; i < todo->section_count; i++)
        if (todo->sections[i].case_count)
            longest = fmax(longest, todo->sections[i].cases[0].sampling.timeout);
    return longest;
}

/* Loading the config has done this already, unless --plugin brought names that it can't know. */
static bool check_backend_sections(invocation *call)
{
    char *names = backend_set_names(call->backends);
    bool valid = true;
    const char *name;
    json_t *options;
    json_object_foreach (call->source.plan->backend_options, name, options) {
        char *meant = text_has_word(names, name) ? NULL : nearest_word(name, names);
        if (meant)
            text_complain("[backend %s] names no backend; did you mean '%s'?", name, meant);
        valid = valid && !meant;
        free(meant);
    }
    free(names);
    return valid;
}

/* Now, so that a refused option stops the run before it begins. */
static bool open_baselines(invocation *call, fault *why)
{
    const plan *todo = call->source.plan;
    for (size_t i = 0; i < todo->section_count; i++) {
        const char *name =
            todo->sections[i].case_count ? todo->sections[i].cases[0].baseline : NULL;
        if (name && !selection_check_baseline(call->backends, call->targets, name, why))
            return false;
    }
    return true;
}

static int select_devices(invocation *call)
{
    const plan *todo = call->source.plan;
    call->backends =
        backend_set_create(json_object_get(call->flags, "plugin"), todo->backend_options,
                           longest_timeout(todo) + START_GRACE_S);
    if (!check_backend_sections(call))
        return EXIT_USAGE;
    selection_request request = {todo->backends, todo->device, flags_text(call->flags, "fallback")};
    fault why;
    bool selected = selection_make(call->backends, &request, &call->targets, &why) &&
                    open_baselines(call, &why);
    backend_set_stop_workers(call->backends, false);
    if (!selected)
        text_complain("%s", why.text);
    /* A report that people read says so itself. */
    bool reported = selected && (call->format->render || call->format->is_anonymous);
    for (size_t i = 0; !reported && i < call->backends->count; i++) {
        const backend_entry *backend = &call->backends->backends[i];
        if (backend->reason && !selection_names(&request, backend->name))
            text_complain("%s is unavailable: %s", backend->name, backend->reason);
    }
    return selected ? EXIT_OK : text_equal(why.code, "usage") ? EXIT_USAGE : EXIT_UNAVAILABLE;
}

static bool uses_files(const plan *todo)
{
    for (size_t i = 0; i < todo->section_count; i++)
        for (size_t c = 0; c < todo->sections[i].case_count; c++)
            if (json_object_get(todo->sections[i].cases[c].attachment, "folder"))
                return true;
    return false;
}

static results *new_record(const invocation *call)
{
    const plan *todo = call->source.plan;
    char started[32];
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    results *record = results_create();
    record->gpurun_version = text_copy(GPURUN_VERSION);
    record->started = text_copy(started);
    record->title = text_copy(todo->title);
    record->unit = text_copy(todo->unit);
    record->config = text_copy(todo->text);
    record->repeat = call->repeats;
    json_decref(record->host);
    record->host = host_describe();
    char *folder = call->source.folder ? realpath(call->source.folder, NULL) : NULL;
    if (folder && uses_files(todo) && !flags_text(call->flags, "anonymous"))
        json_set_text(record->host, "config_folder", folder);
    free(folder);
    return record;
}

static bool begin_record(invocation *call)
{
    call->record = call->source.resumed ? call->source.resumed : new_record(call);
    call->source.resumed = NULL;
    json_decref(call->record->unavailable);
    call->record->unavailable = backend_set_unavailable(call->backends);
    for (target **each = call->targets; *each; each++) {
        const json_t *known = results_device(call->record, (*each)->id);
        json_t *now = target_describe(*each);
        if (!known)
            json_array_append(call->record->devices, now);
        bool same = !known || source_same_device(call->record, known, now);
        json_decref(now);
        if (!same)
            return false;
    }
    return true;
}

static int status_of_rows(const results *record)
{
    size_t counts[OUTCOME_FAILED + 1] = {0};
    for (size_t i = 0; i < record->row_count; i++)
        counts[record->rows[i].status] +=
            record->rows[i].status == OUTCOME_OK || row_is_bad(&record->rows[i]);
    if (counts[OUTCOME_WRONG] || counts[OUTCOME_FAILED])
        text_complain("of %zu cases, %zu gave a wrong answer and %zu failed", record->row_count,
                      counts[OUTCOME_WRONG], counts[OUTCOME_FAILED]);
    else if (!counts[OUTCOME_OK] && record->complete)
        text_complain("no case ran: all were skipped");
    bool passed = counts[OUTCOME_OK] && !counts[OUTCOME_WRONG] && !counts[OUTCOME_FAILED];
    return passed ? EXIT_OK : EXIT_FAILED;
}

static void print_results(invocation *call)
{
    if (outputs_are_anonymous(call->files))
        results_anonymize(call->record);
    report_options options = flags_report_options(call->flags, stdout);
    cli_report(call->format, call->record, &options, stdout);
    if (!cli_flush() && reader_has_gone() && !stop_signal)
        stop_signal = SIGPIPE;
}

static int measure(invocation *call)
{
    catch_signals();
    call->record->complete = false;
    if (!outputs_begin(call->files, call->record))
        return EXIT_FAILED;
    call->progress = progress_begin();
    call->record->complete = run_plan(&(run_options){
        .plan = call->source.plan,
        .find_suite = suite_find,
        .backends = call->backends,
        .targets = call->targets,
        .repeats = call->repeats,
        .record = call->record,
        .earlier = call->source.earlier,
        .context = call,
        .row_added = row_added,
        .tick = tick,
    });
    progress_end(&call->progress);
    report_annotate(call->record);

    /* Before the workers end, since drivers crash and hang on their way out. */
    bool saved = outputs_finish(call->files, call->record) && !call->output_lost;
    print_results(call);
    if (stop_signal == SIGPIPE)
        return EXIT_FAILED;
    if (!call->record->complete)
        text_complain("stopped after %zu rows%s", call->record->row_count,
                      saved && outputs_results_path(call->files) ? "; --resume finishes the run"
                                                                 : "");
    return status_of_rows(call->record) == EXIT_OK && saved ? EXIT_OK : EXIT_FAILED;
}

static int run_invocation(invocation *call)
{
    if (flags_text(call->flags, "help")) {
        run_flags_help(stdout);
        return EXIT_OK;
    }
    if (flags_text(call->flags, "version")) {
        puts("gpurun " GPURUN_VERSION);
        return EXIT_OK;
    }
    int status = load(call);
    if (status != EXIT_OK)
        return status;
    if (flags_text(call->flags, "dry-run")) {
        list_cases(call->source.plan);
        return EXIT_OK;
    }
    status = select_devices(call);
    if (status != EXIT_OK)
        return status;
    return begin_record(call) ? measure(call) : EXIT_USAGE;
}

int cli_run(int argc, char **argv)
{
    json_t *flags = flags_parse(run_flags, argc, argv);
    invocation call = {.flags = flags};
    int status = flags ? run_invocation(&call) : EXIT_USAGE;
    results_destroy(call.record);
    free((void *)call.targets);
    backend_set_destroy(call.backends);
    source_clear(&call.source);
    outputs_destroy(call.files);
    json_decref(flags);
    /* By the same signal, so that a calling shell sees what happened and stops too. */
    if (stop_signal) {
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
    return status;
}
