#include "cli/cli.h"

#include "base/text.h"
#include "cli/anonymize.h"
#include "report/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void cli_report(const report_format *format, const results *record, const report_options *options,
                FILE *out)
{
    results *copy = format->is_anonymous ? results_copy(record) : NULL;
    if (copy)
        results_anonymize(copy);
    report_write(format, copy ? copy : record, options, out);
    results_destroy(copy);
    if (out == stdout)
        cli_flush();
}

static int output_error;

bool cli_flush(void)
{
    if (!output_error && (fflush(stdout) != 0 || ferror(stdout)))
        output_error = errno ? errno : EIO;
    return !output_error;
}

int cli_finish(int status)
{
    if (cli_flush())
        return status;
    text_complain("cannot write standard output: %s", strerror(output_error));
    return status == EXIT_OK ? EXIT_FAILED : status;
}
