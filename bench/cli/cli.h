/* The subcommands. Each gets the arguments after the program's name, so argv[0] is its own. */
#ifndef GPURUN_CLI_CLI_H
#define GPURUN_CLI_CLI_H

#include "results/results.h"

struct report_format;
struct report_options;

enum {
    EXIT_OK = 0,
    EXIT_FAILED = 1, /* a case was wrong or failed, none ran, an output was lost, a regression */
    EXIT_USAGE = 2,
    EXIT_UNAVAILABLE = 3,
};

int cli_run(int argc, char **argv);
int cli_conform(int argc, char **argv);
int cli_compare(int argc, char **argv);
int cli_devices(int argc, char **argv);
int cli_predict(int argc, char **argv);
int cli_suites(int argc, char **argv);

/* report_write, of an anonymous copy where the format wants one. */
void cli_report(const struct report_format *format, const results *record,
                const struct report_options *options, FILE *out);
/* Flushes standard output. The cause of its first failure is kept for cli_finish. */
bool cli_flush(void);
/* Flushes standard output, and turns EXIT_OK into EXIT_FAILED, with a message, if that fails. */
int cli_finish(int status);

#endif
