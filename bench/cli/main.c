#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/named.h"
#include "cli/run_flags.h"
#include "config/values.h"
#include "conform/conform.h"
#include "suites/registry.h"
#include "suites/startup.h"

#include <string.h>
#include <unistd.h>

#define CHILD_FLAG "--child="

static const struct {
    const char *name;
    void (*serve)(void);
} child_roles[] = {
    {"worker", suites_serve},
    {CONFORM_ROLE, conform_serve},
    {STARTUP_ROLE, startup_serve},
};

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"conform", cli_conform}, {"compare", cli_compare}, {"devices", cli_devices},
    {"suites", cli_suites},   {"predict", cli_predict},
};

/* Jansson reports a failed allocation as a missing value, which would lose data silently. */
static void *json_allocate(size_t bytes)
{
    return memory_resize(NULL, bytes, 1);
}

static int serve(const char *role)
{
    for (size_t i = 0; i < COUNT_OF(child_roles); i++) {
        if (strcmp(role, child_roles[i].name) == 0) {
            child_roles[i].serve();
            return EXIT_OK;
        }
    }
    return EXIT_USAGE;
}

static int first_operand(int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-' && argv[at][1] && strcmp(argv[at], "--") != 0)
        at += flags_takes_next(run_flags, argv[at]) ? 2 : 1;
    return at;
}

/* A word that names nothing, and nearly names something, is a typo. */
static bool is_misspelt(const char *operand)
{
    if (!operand_is_name(operand) || access(operand, F_OK) == 0)
        return false;
    char *names = runnable_names();
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        text_append(&names, "%s ", subcommands[i].name);
    char *meant = text_has_word(names, operand) ? NULL : nearest_word(operand, names);
    bool misspelt = meant;
    if (misspelt)
        text_complain("there is no file or command '%s'; did you mean '%s'?", operand, meant);
    free(meant);
    free(names);
    return misspelt;
}

int main(int argc, char **argv)
{
    json_set_alloc_funcs(json_allocate, free);
    if (argc == 2 && strncmp(argv[1], CHILD_FLAG, strlen(CHILD_FLAG)) == 0)
        return serve(argv[1] + strlen(CHILD_FLAG));

    suites_register_views();

    /* Options may stand before a subcommand too. */
    int at = first_operand(argc, argv);
    for (size_t i = 0; at < argc && i < COUNT_OF(subcommands); i++) {
        char *name = argv[at];
        if (strcmp(name, subcommands[i].name) == 0) {
            memmove((void *)(argv + 2), (void *)(argv + 1), (size_t)(at - 1) * sizeof *argv);
            argv[1] = name;
            return cli_finish(subcommands[i].run(argc - 1, argv + 1));
        }
    }
    return at < argc && is_misspelt(argv[at]) ? EXIT_USAGE : cli_finish(cli_run(argc, argv));
}
