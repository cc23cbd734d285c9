#include "cli/run_flags.h"

const flag_spec run_flags[] = {
    {"backend", "NAME,...", .repeatable = true,
     .help = "vulkan, opencl, cuda, cpu or a plugin's; default: all available"},
    {"device", "WHICH", .repeatable = true,
     .help = "all, gpu, vulkan:1, part of a name, an index, or local-rank;\n"
             "default: each backend's best"},
    {"fallback", "cpu", .help = "run there if a backend or device is unavailable"},
    {"plugin", "PATH", .repeatable = true, .help = "load this plugin too"},
    {"section", "NAME", .repeatable = true,
     .help = "run only this section ('matvec llm'), or this suite's"},
    {"set", "SECTION.KEY=VALUE", .repeatable = true, .help = "override a key: global.time=50ms"},
    {"repeat", "N", .help = "measure every case N times, each by several workers"},
    {"format", "FORMAT", .make_help = report_format_names},
    {"output", "FILE", .repeatable = true,
     .help = "also write FILE, in the format of its extension;\n"
             "%h is the host, %r the rank, %% a percent sign"},
    {"stat", "STAT", "median mean min", .help = "the figure in tables: median, mean or min"},
    {"metric", "CLOCK", "host device", .help = "the clock in tables: host or device"},
    {"anonymous", .help = "leave out host names, UUIDs and paths"},
    {"resume", "FILE", .value_optional = true,
     .help = "finish the run in FILE, or in the JSON --output"},
    {"dry-run", .help = "check the config and list its cases; loads no driver"},
    {"help", .help = "show this"},
    {"version", .help = "show the version"},
    {0},
};

void run_flags_help(FILE *out)
{
    fputs("Measures what each GPU API costs, how near the hardware real work gets, and when\n"
          "offloading pays. Every built-in kernel's answer is checked.\n"
          "\n"
          "Usage:\n"
          "  gpurun [options] [CONFIG]   run an INI file, or repeat a results file's run;\n"
          "                              '-' reads standard input; none runs a quick set\n"
          "  gpurun [options] NAME       run an installed config, such as full or decode,\n"
          "                              or a suite with its defaults\n"
          "  gpurun devices              every backend and device, and why one is missing\n"
          "  gpurun suites [NAME]        the suites, their keys and their columns\n"
          "  gpurun compare RESULTS...   one table from saved runs, or a regression gate\n"
          "  gpurun predict RESULTS      rank the CPU and the devices for one operation\n"
          "  gpurun conform BACKEND      check a plugin against the ABI's rules\n"
          "Each subcommand has its own --help.\n"
          "\n"
          "Options:\n",
          out);
    flags_print(run_flags, out);
    fputs(
        "\n"
        "Exit status: 0 all ok or skipped; 1 a case was wrong or failed, none ran, or an\n"
        "output was lost; 2 bad usage or input; 3 a requested backend or device is unavailable.\n",
        out);
}
