#include "cli/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/flags.h"
#include "base/ascii.h"
#include "plugin/plugin.h"
#include "cli/anonymize.h"
#include "cli/journal.h"
#include "cli/named.h"
#include "suites/registry.h"

#include <string.h>
#include <unistd.h>

extern const char quick_config[];

/* In UTF-16 too, so that such a file is refused for that, and not for its size. */
static bool starts_as_json(const char *text, size_t bytes)
{
    size_t at = 0;
    while (at < bytes && (!text[at] || strchr("\xef\xbb\xbf\xff\xfe \t\r\n", text[at])))
        at++;
    return at < bytes && text[at] == '{';
}

/* By a look at its start, since a results file may be far larger than a config. */
static bool is_results_file(const char *path)
{
    char start[256];
    size_t bytes = 0;
    FILE *in = strcmp(path, "-") != 0 && !file_is_stream(path) ? fopen(path, "re") : NULL;
    if (in) {
        bytes = fread(start, 1, sizeof start, in);
        fclose(in);
    }
    return starts_as_json(start, bytes);
}

static bool read_results(const char *path, const char *piped, size_t bytes, results **record)
{
    fault why;
    bool read = piped ? results_parse(piped, bytes, path, (results_thrift){0}, record, &why)
                      : journal_read_results(path, (results_thrift){0}, record, &why);
    if (read && !(*record)->config)
        read = fault_fail(&why, "file", "%s holds no config", path);
    if (!read)
        text_complain("%s", why.text);
    return read;
}

/* These two flags become overrides, so that the saved config says where it ran. */
static void add_override(json_t *overrides, const json_t *flags, const char *key)
{
    const json_t *values = json_object_get(flags, key);
    char *override = NULL;
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *value = json_string_value(json_array_get(values, i));
        if (i == 0)
            text_append(&override, "--%s=", key);
        text_append(&override, "%s%s", i ? ", " : "", value);
    }
    if (override)
        json_array_append_new(overrides, json_string_nocheck(override));
    free(override);
}

/* From the files' names. One that --plugin names may call itself anything, so then NULL. */
static char *backend_names(const json_t *flags)
{
    if (flags_text(flags, "plugin"))
        return NULL;
    json_t *paths = plugin_search(NULL, NULL);
    char *names = text_copy("");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        char *name = plugin_name_of(json_string_value(json_array_get(paths, i)));
        text_append(&names, "%s%s", i ? " " : "", ascii_to_lower(name));
        free(name);
    }
    json_decref(paths);
    return names;
}

suite_keys *source_suites(void)
{
    suite_keys *list = NULL;
    size_t count = 0;
    for (const suite *each; (each = suite_at(count));)
        *ARRAY_PUSH(list, count) =
            (suite_keys){each->name, each->keys, each->baseline, each->refine, each};
    return memory_grow(list, count, sizeof *list);
}

static bool load_plan(const json_t *flags, plan_request request, run_source *source)
{
    json_t *overrides = json_array();
    json_array_extend(overrides, json_object_get(flags, "set"));
    add_override(overrides, flags, "backend");
    add_override(overrides, flags, "device");
    request.overrides = overrides;
    request.sections = json_object_get(flags, "section");
    request.folder = source->folder;
    char *backends = backend_names(flags);
    request.backends = backends;
    suite_keys *suites = source_suites();
    request.suites = suites;
    bool loaded = plan_load(&request, &source->plan, stderr);
    free(suites);
    free(backends);
    json_decref(overrides);
    return loaded;
}

static bool load_saved(const json_t *flags, const char *path, const results *record,
                       run_source *source)
{
    const char *folder = json_get_text(record->host, "config_folder");
    source->folder = folder && access(folder, F_OK) == 0 ? text_copy(folder) : file_folder(path);
    char *name = text_format("%s (its config)", path);
    plan_request request = {.name = name, .text = record->config, .bytes = strlen(record->config)};
    bool loaded = load_plan(flags, request, source);
    free(name);
    char *options = loaded ? json_as_text(source->plan->backend_options) : NULL;
    if (options && strstr(options, "<path>")) {
        text_complain(
            "%s is anonymous, and has lost a path in a backend's options: name the config", path);
        loaded = false;
    }
    free(options);
    return loaded;
}

static bool load_file(const json_t *flags, const char *path, run_source *source)
{
    if (is_results_file(path))
        return read_results(path, NULL, 0, &source->earlier) &&
               load_saved(flags, path, source->earlier, source);
    char *text = NULL;
    size_t bytes = 0;
    if (!config_read_file(path, &text, &bytes, stderr))
        return false;
    const char *name = strcmp(path, "-") == 0 ? "<stdin>" : path;
    bool loaded;
    if (starts_as_json(text, bytes)) {
        loaded = read_results(name, text, bytes, &source->earlier) &&
                 load_saved(flags, name, source->earlier, source);
    } else {
        source->folder = file_folder(path);
        loaded =
            load_plan(flags, (plan_request){.name = name, .text = text, .bytes = bytes}, source);
    }
    free(text);
    return loaded;
}

static bool load_operand(const json_t *flags, const char *operand, run_source *source)
{
    bool is_name = operand_is_name(operand);
    char *installed = is_name ? named_config(operand) : NULL;
    char *text =
        is_name && !installed && suite_find(operand) ? text_format("[%s]\n", operand) : NULL;
    bool loaded =
        text
            ? load_plan(flags, (plan_request){.name = operand, .text = text, .bytes = strlen(text)},
                        source)
            : load_file(flags, installed ? installed : operand, source);
    free(text);
    free(installed);
    return loaded;
}

/* Compared as they would be saved. */
static bool same_text(const results *resumed, const char *saved, const char *now)
{
    if (text_equal(saved, now) || !results_are_anonymous(resumed))
        return text_equal(saved, now);
    char *first = text_anonymized(resumed, saved), *second = text_anonymized(resumed, now);
    bool same = text_equal(first, second);
    free(second);
    free(first);
    return same;
}

bool source_same_device(const results *resumed, const json_t *known, const json_t *now)
{
    static const char *const keys[] = {"name", "driver"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *was = json_get_text(known, keys[i]), *is = json_get_text(now, keys[i]);
        if (was && is && !same_text(resumed, was, is)) {
            text_complain("cannot resume: the %s of %s was %s, and is now %s", keys[i],
                          json_get_text(now, "id"), was, is);
            return false;
        }
    }
    return true;
}

/* The config's text says nothing of what the files that it names now hold. */
static const char *edited_section(const run_source *source)
{
    for (size_t i = 0; i < source->resumed->row_count; i++) {
        const result_row *row = &source->resumed->rows[i];
        const char *hash = json_get_text(row->params, "hash");
        for (size_t n = 0; hash && n < source->plan->section_count; n++) {
            const plan_section *section = &source->plan->sections[n];
            if (section->case_count && text_equal(section->name, row->section) &&
                !json_text_is(section->cases[0].params, "hash", hash))
                return section->name;
        }
    }
    return NULL;
}

static char *name_key(const result_row *row)
{
    return text_format("%s\n%s", row->section, row->case_name);
}

static void add_real_names(json_t *names, const results *resumed, const plan_case *item)
{
    result_row real = {.section = text_copy(item->section),
                       .suite = text_copy(item->suite->name),
                       .case_name = plan_case_name(item),
                       .params = json_incref(item->params)};
    result_row saved = row_anonymized(resumed, &real);
    char *key = name_key(&saved);
    json_object_set_new_nocheck(
        names, key,
        json_pack("{soso}", "section", json_text(real.section), "case", json_text(real.case_name)));
    free(key);
    row_clear(&saved);
    row_clear(&real);
}

/* Else a row whose name --anonymous changed would be measured and saved a second time. */
static void restore_names(const run_source *source)
{
    json_t *names = json_object();
    for (size_t i = 0; i < source->plan->section_count; i++)
        for (size_t n = 0; n < source->plan->sections[i].case_count; n++)
            add_real_names(names, source->resumed, &source->plan->sections[i].cases[n]);
    for (size_t i = 0; i < source->resumed->row_count; i++) {
        result_row *row = &source->resumed->rows[i];
        char *key = name_key(row);
        const json_t *real = json_object_get(names, key);
        free(key);
        if (!real)
            continue;
        free(row->section);
        free(row->case_name);
        row->section = text_copy(json_get_text(real, "section"));
        row->case_name = text_copy(json_get_text(real, "case"));
    }
    json_decref(names);
}

static bool check_resumable(const char *path, const run_source *source)
{
    const char *edited = edited_section(source);
    if (!same_text(source->resumed, source->resumed->config, source->plan->text))
        text_complain("cannot resume %s: it was started with another config, or with other "
                      "--backend, --device, --section or --set options",
                      path);
    else if (edited)
        text_complain("cannot resume %s: the source of [%s] has changed", path, edited);
    else
        return true;
    return false;
}

bool source_load(const json_t *flags, const char *resume_path, run_source *source)
{
    *source = (run_source){0};
    const char *path = flags_text(flags, "");
    /* A job that is queued again uses the same command line for its first attempt. */
    if (resume_path && (access(resume_path, F_OK) == 0 || !path) &&
        !read_results(resume_path, NULL, 0, &source->resumed))
        return false;
    plan_request quick = {
        .name = "<quick set>", .text = quick_config, .bytes = strlen(quick_config)};
    bool loaded = path              ? load_operand(flags, path, source)
                  : source->resumed ? load_saved(flags, resume_path, source->resumed, source)
                                    : load_plan(flags, quick, source);
    if (loaded && source->resumed && results_are_anonymous(source->resumed))
        restore_names(source);
    return loaded && (!source->resumed || check_resumable(resume_path, source));
}

void source_clear(run_source *source)
{
    plan_destroy(source->plan);
    results_destroy(source->earlier);
    results_destroy(source->resumed);
    free(source->folder);
    *source = (run_source){0};
}
