/* The subcommands. Each gets the arguments after the program's name, so argv[0] is its own. */
#ifndef GPURUN_CLI_CLI_H
#define GPURUN_CLI_CLI_H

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

/* Flushes standard output, and turns EXIT_OK into EXIT_FAILED, with a message, if that fails. */
int cli_finish(int status);

#endif
