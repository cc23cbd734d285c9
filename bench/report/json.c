/* The results file itself. */
#include "report/report.h"

static void write_record(const results *record, const report_options *options, FILE *out)
{
    (void)options;
    results_write(record, out);
}

static void write_verdicts(const report_verdicts *found, FILE *out)
{
    json_dumpf(found->document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
    fputc('\n', out);
}

const report_format format_json = {
    .name = "json",
    .extensions = "json",
    .write = write_record,
    .write_verdicts = write_verdicts,
    .holds_metrics = true,
};
