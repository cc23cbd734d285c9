/* gpurun conform: runs the checks of core/conform on a plugin's devices, and prints a line each. */
#include "cli/cli.h"

#include "base/text.h"
#include "cli/flags.h"
#include "config/values.h"
#include "conform/conform.h"
#include "runner/selection.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_S 300.0 /* a library may compile for minutes on a software device */

static const flag_spec specs[] = {
    {"device", "WHICH", .help = "an index, part of a name, gpu or all; default: the best one"},
    {"plugin", "PATH", .repeatable = true, .help = "look for BACKEND in this file too"},
    {"check", "NAME", .repeatable = true, .help = "run only this check"},
    {"skip", "NAME", .repeatable = true, .help = "leave this check out"},
    {"timeout", "TIME", .help = "of one check; default: 300s"},
    {"list", .help = "print the checks and their rules"},
    {"help", .help = "print this"},
    {0},
};

typedef struct request {
    const char *subject, *device;
    const json_t *plugins, *only, *never; /* arrays of text, or NULL */
    double timeout;
} request;

typedef struct score {
    unsigned passed, skipped, failed;
} score;

/* ---- The command line ---- */

static bool has_name(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

static bool are_checks(const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!conform_check_find(name)) {
            text_complain("unknown check '%s'; `gpurun conform --list` names them", name);
            return false;
        }
    }
    return true;
}

static bool read_request(const json_t *flags, request *asked)
{
    *asked = (request){
        .subject = flags_text(flags, ""),
        .device = flags_text(flags, "device"),
        .plugins = json_object_get(flags, "plugin"),
        .only = json_object_get(flags, "check"),
        .never = json_object_get(flags, "skip"),
        .timeout = PATIENCE_S,
    };
    if (json_array_size(json_object_get(flags, "")) != 1) {
        text_complain("conform takes one backend or plugin; see `gpurun conform --help`");
        return false;
    }
    const char *timeout = flags_text(flags, "timeout");
    value_error why;
    if (timeout && !(value_duration(timeout, &asked->timeout, &why) && asked->timeout > 0)) {
        text_complain("--timeout must be a time such as 30s, not '%s'", timeout);
        return false;
    }
    return are_checks(asked->only) && are_checks(asked->never);
}

/* ---- Checking ---- */

static void print_line(const char *verdict, const char *name, const char *detail, const char *rule)
{
    char *shown = text_printable(detail, true);
    for (char *end = strchr(shown, '\n'); end; end = strchr(end, '\n'))
        *end = ' ';
    printf("%-4s  %-*s", verdict, *shown ? 16 : 0, name);
    if (rule)
        printf("%s  RULE: %s\n", shown, rule);
    else
        puts(shown);
    fflush(stdout);
    free(shown);
}

static void run_check(const check *c, const target *on, json_t *devices, double timeout,
                      child **process, score *total)
{
    fault why;
    if ((*process || child_start(CONFORM_ROLE, NULL, process, &why)) &&
        child_ask(*process,
                  json_pack("{ss so si sO}", "check", c->name, "plugin",
                            json_string_nocheck(on->plugin_path), "index", (int)on->index,
                            "devices", devices),
                  timeout, NULL, &why)) {
        print_line("ok", c->name, "", NULL);
        total->passed++;
    } else if (text_equal(why.code, CONFORM_NOT_OFFERED)) {
        print_line("skip", c->name, why.text, NULL);
        total->skipped++;
    } else {
        print_line("FAIL", c->name, why.text, c->rule);
        total->failed++;
        /* What the failure left behind must not fail the next check. */
        child_stop(*process);
        *process = NULL;
    }
}

static void check_device(const request *asked, const target *on, json_t *devices, score *total)
{
    const char *driver = json_get_text(on->properties, "driver");
    char *heading = text_format("%s  %s (%s)", on->id, json_get_text(on->properties, "name"),
                                driver ? driver : "no driver named");
    char *shown = text_printable(heading, false);
    puts(shown);
    free(shown);
    free(heading);

    child *process = NULL;
    const check *c;
    for (size_t i = 0; (c = conform_check_at(i)); i++)
        if (!has_name(asked->never, c->name) && (!asked->only || has_name(asked->only, c->name)))
            run_check(c, on, devices, asked->timeout, &process, total);
    child_stop(process);
}

/* As enumerated, before opening changes them. */
static json_t *listing_of(const backend_entry *backend)
{
    json_t *devices = json_array();
    for (size_t i = 0; backend && i < backend->target_count; i++)
        json_array_append_new(devices, json_deep_copy(backend->targets[i].properties));
    return devices;
}

static int check_backend(const request *asked, backend_set *all, const char *name)
{
    json_t *names = json_pack("[o]", json_string_nocheck(name));
    json_t *devices = listing_of(backend_set_find(all, name));
    target **chosen = NULL;
    fault why;
    int status;
    if (selection_make(all, &(selection_request){names, asked->device, NULL}, &chosen, &why)) {
        backend_set_stop_workers(all, true);
        score total = {0};
        for (target **on = chosen; *on; on++)
            check_device(asked, *on, devices, &total);
        printf("%u ok, %u skipped, %u failed\n", total.passed, total.skipped, total.failed);
        status = total.failed || !total.passed ? EXIT_FAILED : EXIT_OK;
    } else {
        text_complain("%s", why.text);
        status = text_equal(why.code, "usage") ? EXIT_USAGE : EXIT_UNAVAILABLE;
    }
    free((void *)chosen);
    json_decref(devices);
    json_decref(names);
    return status;
}

static int check_subject(const request *asked)
{
    /* No backend's name has either. */
    const bool is_file = strpbrk(asked->subject, "/.");
    if (is_file && access(asked->subject, R_OK) != 0) {
        text_complain("%s: %s", asked->subject, strerror(errno));
        return EXIT_USAGE;
    }
    json_t *plugins = json_array();
    if (is_file)
        json_array_append_new(plugins, json_string_nocheck(asked->subject));
    json_array_extend(plugins, (json_t *)asked->plugins);
    backend_set *all = backend_set_create(plugins, NULL, PATIENCE_S);
    const int status = check_backend(asked, all, is_file ? all->backends[0].name : asked->subject);
    backend_set_destroy(all);
    json_decref(plugins);
    return status;
}

static int act(const json_t *flags)
{
    if (flags_text(flags, "help")) {
        puts("usage: gpurun conform [options] BACKEND|PLUGIN.so\n"
             "Holds a plugin to the rules of gpurun/backend.h.\n");
        flags_print(specs, stdout);
        return EXIT_OK;
    }
    if (flags_text(flags, "list")) {
        const check *c;
        for (size_t i = 0; (c = conform_check_at(i)); i++)
            printf("%-16s%s\n", c->name, c->rule);
        return EXIT_OK;
    }
    request asked;
    return read_request(flags, &asked) ? check_subject(&asked) : EXIT_USAGE;
}

int cli_conform(int argc, char **argv)
{
    json_t *flags = flags_parse(specs, argc, argv);
    const int status = flags ? act(flags) : EXIT_USAGE;
    json_decref(flags);
    return status;
}
