#include "cli/flags.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "config/values.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const flag_spec *find_flag(const flag_spec *specs, const char *argument)
{
    if (strcmp(argument, "-h") == 0)
        argument = "--help";
    size_t length = strcspn(argument, "=");
    for (const flag_spec *flag = specs; strncmp(argument, "--", 2) == 0 && flag->name; flag++)
        if (strlen(flag->name) + 2 == length && strncmp(argument + 2, flag->name, length - 2) == 0)
            return flag;
    return NULL;
}

bool flags_takes_next(const flag_spec *specs, const char *argument)
{
    const flag_spec *flag = find_flag(specs, argument);
    return flag && flag->value && !flag->value_optional && !strchr(argument, '=');
}

static void complain_of_unknown(const flag_spec *specs, const char *argument)
{
    char *names = NULL;
    for (const flag_spec *flag = specs; flag->name; flag++)
        text_append(&names, "--%s ", flag->name);
    char *name = text_format("%.*s", (int)strcspn(argument, "="), argument);
    char *meant = nearest_word(name, names);
    if (meant)
        text_complain("unknown option '%s'; did you mean '%s'?", name, meant);
    else
        text_complain("unknown option '%s'; --help lists them", name);
    free(meant);
    free(name);
    free(names);
}

static void complain_of_choice(const char *what, const char *value, const char *choices)
{
    char *hint = nearest_hint(value, choices);
    text_complain("unknown %s '%s'; %s", what, value, hint);
    free(hint);
}

static void store(json_t *flags, const char *name, const char *value)
{
    if (!json_object_get(flags, name))
        json_object_set_new(flags, name, json_array());
    json_array_append_new(json_object_get(flags, name), json_string_nocheck(value));
}

/* `value` is NULL if none was given. */
static bool accept_value(json_t *flags, const flag_spec *flag, const char *value)
{
    const char *earlier = flags_text(flags, flag->name);
    if (value && !flag->value)
        text_complain("--%s takes no value", flag->name);
    else if (flag->value && (value ? !*value : !flag->value_optional))
        text_complain("--%s needs a value: --%s=%s", flag->name, flag->name, flag->value);
    else if (value && flag->choices && !text_has_word(flag->choices, value))
        complain_of_choice(flag->name, value, flag->choices);
    else if (earlier && value && !flag->repeatable && strcmp(earlier, value) != 0)
        text_complain("--%s is given twice, as '%s' and as '%s'", flag->name, earlier, value);
    else {
        store(flags, flag->name, value ? value : "");
        return true;
    }
    return false;
}

/* Keywords ignore letter case, as they do in a config. */
static bool accept_flag(json_t *flags, const flag_spec *flag, const char *value)
{
    char *keyword = value && flag->choices ? ascii_to_lower(text_copy(value)) : NULL;
    bool accepted = accept_value(flags, flag, keyword ? keyword : value);
    free(keyword);
    return accepted;
}

json_t *flags_parse(const flag_spec *specs, int argc, char **argv)
{
    json_t *flags = json_object();
    bool options_ended = false;
    bool valid = true;
    for (int i = 1; valid && i < argc; i++) {
        const char *argument = argv[i];
        const flag_spec *flag = find_flag(specs, argument);
        const char *equals = strchr(argument, '=');
        if (options_ended || argument[0] != '-' || !argument[1]) {
            store(flags, "", argument);
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (!flag) {
            complain_of_unknown(specs, argument);
            valid = false;
        } else if (flags_takes_next(specs, argument) && i + 1 < argc) {
            valid = accept_flag(flags, flag, argv[++i]);
        } else {
            valid = accept_flag(flags, flag, equals ? equals + 1 : NULL);
        }
    }
    if (valid)
        return flags;
    json_decref(flags);
    return NULL;
}

const char *flags_text(const json_t *flags, const char *name)
{
    return json_string_value(json_array_get(json_object_get(flags, name), 0));
}

void flags_print(const flag_spec *specs, FILE *out)
{
    const int indent = 28;
    for (const flag_spec *flag = specs; flag->name; flag++) {
        int width = fprintf(out, "  --%s", flag->name);
        if (flag->value)
            width += fprintf(out, flag->value_optional ? "[=%s]" : "=%s", flag->value);
        char *help = flag->make_help ? flag->make_help() : text_copy(flag->help);
        for (const char *line = help; *line; width = 0) {
            int length = (int)strcspn(line, "\n");
            fprintf(out, "%*s%.*s\n", width < indent ? indent - width : 1, "", length, line);
            line += length + (line[length] != '\0');
        }
        free(help);
    }
}

bool flags_is_lively(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           !text_equal(getenv("TERM"), "dumb");
}

report_options flags_report_options(const json_t *flags, FILE *out)
{
    const char *stat = flags_text(flags, "stat");
    const char *metric = flags_text(flags, "metric");
    report_options options = {
        .stat = text_equal(stat, "mean")  ? STAT_MEAN
                : text_equal(stat, "min") ? STAT_MIN
                                          : STAT_MEDIAN,
        .metric = text_equal(metric, "host")     ? METRIC_HOST
                  : text_equal(metric, "device") ? METRIC_DEVICE
                                                 : METRIC_AUTO,
        .colour = out && flags_is_lively(out),
    };
    struct winsize window;
    const char *columns = getenv("COLUMNS");
    if (out && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        options.width = window.ws_col;
    else if (out && columns)
        options.width = (unsigned short)strtoul(columns, NULL, 10);
    return options;
}

const report_format *flags_format(const json_t *flags)
{
    const char *name = flags_text(flags, "format");
    const report_format *format = report_format_named(name ? name : "table");
    if (!format) {
        char *names = NULL;
        for (size_t i = 0; report_format_at(i); i++)
            text_append(&names, "%s ", report_format_at(i)->name);
        complain_of_choice("format", name, names);
        free(names);
    }
    return format;
}

const report_format *flags_format_of_path(const char *path)
{
    const report_format *format = report_format_of_path(path);
    if (!format) {
        char *extensions = NULL;
        for (size_t i = 0; report_format_at(i); i++)
            text_append(&extensions, "%s%s", extensions ? " " : "",
                        report_format_at(i)->extensions);
        text_complain("the extension of %s names no format; use one of: %s", path, extensions);
        free(extensions);
    }
    return format;
}
