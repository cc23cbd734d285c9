/* `gpurun compare` */
#include "cli/output_file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/backup.h"
#include "cli/cli.h"
#include "cli/flags.h"
#include "cli/inputs.h"
#include "compare/gate.h"
#include "compare/outliers.h"
#include "compare/side_by_side.h"
#include "config/values.h"

#define DEFAULT_THRESHOLD 0.05

static const flag_spec flags_table[] = {
    {"label", "FILE=NAME", .repeatable = true, .help = "name that file's columns"},
    {"relative-to", "COLUMN",
     .help = "show speeds relative to a column, named by its title, file,\n"
             "backend or part of its device's name"},
    {"baseline", "FILE", .repeatable = true, .help = "be a regression gate against these results"},
    {"outliers", .help = "name the devices that are slower than others of their model"},
    {"threshold", "PERCENT", .help = "the slowdown that counts, for those two; default: 5%"},
    {"strict", .help = "exit with 1 on any inconclusive case, or on a slow device too"},
    {"format", "FORMAT", .make_help = report_format_names},
    {"output", "FILE", .repeatable = true,
     .help = "also write FILE, in the format of its extension"},
    {"stat", "STAT", "median mean min", .help = "the figure in tables: median, mean or min"},
    {"metric", "CLOCK", "host device", .help = "use only this clock: host or device"},
    {"anonymous", .help = "leave out host names, UUIDs and paths"},
    {"help", .help = "show this"},
    {0},
};

static void print_help(void)
{
    puts(
        "Usage:\n"
        "  gpurun compare [options] RESULTS...          one table, a column for each device\n"
        "  gpurun compare --baseline=OLD... NEW...      a regression gate\n"
        "  gpurun compare --outliers RESULTS...         the slow devices of a cluster\n"
        "A folder stands for its .json files, and '-' for standard input. A single file prints as\n"
        "its run did.\n\nOptions:");
    flags_print(flags_table, stdout);
    puts("\nExit status: 0 done; 1 the gate failed, --outliers met a wrong or failed row, or an\n"
         "output was lost; 2 bad usage or input.");
}

typedef struct destination {
    const char *path; /* NULL: standard output */
    const report_format *format;
    file_lock lock;
} destination;

typedef struct job {
    const json_t *flags;
    bool gate, outliers;
    double threshold;
    inputs inputs;
    destination *destinations;
    size_t destination_count;
    /* Whether any of their formats does so. */
    bool draws_pages, holds_metrics, hides_files, saves_record;
    collection all;
    review review; /* with no document: a plain comparison; with no title either: a single run */
} job;

static const char *conflict(const job *work)
{
    bool judges = work->gate || work->outliers;
    const char *stat = flags_text(work->flags, "stat");
    if (!flags_text(work->flags, ""))
        return "name the results files to compare; see `gpurun compare --help`";
    if (work->gate && work->outliers)
        return "--baseline and --outliers can't be used together";
    if (judges && flags_text(work->flags, "relative-to"))
        return "--relative-to can't be used with --baseline or --outliers";
    if (!judges && (flags_text(work->flags, "threshold") || flags_text(work->flags, "strict")))
        return "--threshold and --strict need --baseline=FILE or --outliers";
    if (work->gate && stat && !text_equal(stat, "median"))
        return "the gate compares medians, since only they are kept for each run: drop --stat";
    return NULL;
}

static bool check_usage(job *work)
{
    const char *threshold = flags_text(work->flags, "threshold");
    value_error why;
    if (conflict(work))
        text_complain("%s", conflict(work));
    else if (threshold && !value_fraction(threshold, &work->threshold, &why))
        text_complain("--threshold: %s", why.text);
    else
        return inputs_list(work->flags, &work->inputs);
    return false;
}

static int add_destination(job *work, const char *path, const report_format *format)
{
    fault why;
    if (!format)
        return EXIT_USAGE;
    if ((work->gate || work->outliers) && !format->render && !format->write_verdicts) {
        char *names = report_verdict_format_names();
        text_complain("%s holds times, not verdicts; use %s", format->name, names);
        free(names);
        return EXIT_USAGE;
    }
    if (path && inputs_find(&work->inputs, path)) {
        text_complain("--output would replace %s, which is being compared", path);
        return EXIT_USAGE;
    }
    file_lock lock = {0};
    if (path && !file_lock_for_writing(path, &lock, &why)) {
        text_complain("%s", why.text);
        return EXIT_FAILED;
    }
    *ARRAY_PUSH(work->destinations, work->destination_count) = (destination){path, format, lock};
    work->draws_pages |= format->render != NULL;
    work->holds_metrics |= format->holds_metrics;
    work->hides_files |= !format->render && format != report_format_named("json");
    work->saves_record |= format == report_format_named("json");
    return EXIT_OK;
}

/* Standard output comes last, so that a closed pipe costs no file. */
static int plan_destinations(job *work)
{
    const json_t *paths = json_object_get(work->flags, "output");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        int status = add_destination(work, path, flags_format_of_path(path));
        if (status != EXIT_OK)
            return status;
    }
    return add_destination(work, NULL, flags_format(work->flags));
}

static bool compare_columns(job *work, const report_options *options)
{
    const char *reference = flags_text(work->flags, "relative-to");
    const input *file = reference ? inputs_find(&work->inputs, reference) : NULL;
    device_columns columns = device_columns_of(&work->all);
    fault why;
    bool valid = !reference || device_columns_refer_to(&columns, &work->all,
                                                       file ? file->about.label : reference, &why);
    if (!valid)
        text_complain("%s", why.text);
    if (valid && work->draws_pages)
        work->review.page = comparison_page(&work->all, &columns, options);
    if (work->holds_metrics)
        comparison_annotate(&work->all, &columns, options);
    device_columns_clear(&columns);
    return valid;
}

static int examine(job *work)
{
    report_options options = flags_report_options(work->flags, NULL);
    bool strict = flags_text(work->flags, "strict");
    if (work->gate) {
        gate judged = gate_judge(&work->all, (gate_rules){work->threshold, strict, options.metric});
        work->review = gate_review(&work->all, &judged);
        gate_clear(&judged);
        return work->review.passed ? EXIT_OK : EXIT_FAILED;
    }
    if (work->outliers) {
        work->review = outliers_review(&work->all, work->threshold, strict, &options);
        return work->review.passed ? EXIT_OK : EXIT_FAILED;
    }
    bool merged = json_object_get(json_array_get(work->all.record->devices, 0), "host");
    bool as_run = work->inputs.count == 1 && !merged && !flags_text(work->flags, "relative-to") &&
                  !flags_text(work->flags, "label");
    return as_run || compare_columns(work, &options) ? EXIT_OK : EXIT_USAGE;
}

typedef struct delivery {
    const job *work;
    const report_format *format;
} delivery;

static void deliver(FILE *out, const void *context)
{
    const job *work = ((const delivery *)context)->work;
    const report_format *format = ((const delivery *)context)->format;
    const review *found = &work->review;
    report_options options = flags_report_options(work->flags, out == stdout ? out : NULL);
    if (format->render && found->page.title)
        format->render(&found->page, found->verdicts.document ? NULL : work->all.record, &options,
                       out);
    else if (found->verdicts.document)
        format->write_verdicts(&found->verdicts, out);
    else
        cli_report(format, work->all.record, &options, out);
}

/* Metrics are most of a row's memory, and tables of several files show none. */
static results_thrift thrift_for(const job *work)
{
    bool shown = work->inputs.count == 1 || work->holds_metrics;
    return (results_thrift){.no_metrics = work->gate || work->outliers || !shown,
                            .no_rates = work->inputs.count > 1 && !work->saves_record};
}

static bool save(const job *work, const destination *to)
{
    bool holds_rows = to->format == report_format_named("json") && !work->review.verdicts.document;
    char *kept;
    if (!backup_rescue(to->path, holds_rows ? work->all.record : NULL, &kept))
        return false;
    fault why;
    bool saved = file_replace(to->path, deliver, &(delivery){work, to->format}, &why);
    if (!saved)
        text_complain("%s", why.text);
    if (!saved && kept)
        backup_restore(to->path, kept);
    free(kept);
    return saved;
}

static void name_incomplete_files(const job *work)
{
    for (size_t i = 0; i < work->all.file_count; i++) {
        if (!work->all.files[i].complete && work->hides_files)
            text_complain("%s is incomplete: its run ended before the last case",
                          work->inputs.files[i].path);
    }
}

static int run_job(job *work)
{
    int status = check_usage(work) ? plan_destinations(work) : EXIT_USAGE;
    if (status != EXIT_OK)
        return status;
    if (!inputs_read(&work->inputs, flags_text(work->flags, "anonymous"), thrift_for(work),
                     &work->all))
        return EXIT_USAGE;
    name_incomplete_files(work);
    status = examine(work);
    for (size_t i = 0; status != EXIT_USAGE && i < work->destination_count; i++) {
        destination *to = &work->destinations[i];
        if (!to->path)
            deliver(stdout, &(delivery){work, to->format});
        else if (!save(work, to))
            status = EXIT_FAILED;
        file_unlock(&to->lock);
    }
    return status;
}

int cli_compare(int argc, char **argv)
{
    json_t *flags = flags_parse(flags_table, argc, argv);
    job work = {
        .flags = flags,
        .gate = flags_text(flags, "baseline"),
        .outliers = flags_text(flags, "outliers"),
        .threshold = DEFAULT_THRESHOLD,
    };
    int status = flags ? EXIT_OK : EXIT_USAGE;
    if (flags_text(flags, "help"))
        print_help();
    else if (flags)
        status = run_job(&work);
    page_clear(&work.review.page);
    json_decref(work.review.verdicts.document);
    collection_clear(&work.all);
    inputs_clear(&work.inputs);
    for (size_t i = 0; i < work.destination_count; i++)
        file_unlock(&work.destinations[i].lock);
    free(work.destinations);
    json_decref(flags);
    return status;
}
