#include "cli/inputs.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/anonymize.h"
#include "cli/journal.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes the path over. */
static void add_file(inputs *list, char *path, bool baseline)
{
    struct stat found = {0};
    (void)(strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &found) : stat(path, &found));
    *ARRAY_PUSH(list->files, list->count) =
        (input){path, {.baseline = baseline}, found.st_dev, found.st_ino};
}

static int is_results_name(const struct dirent *found)
{
    return found->d_name[0] != '.' &&
           report_format_of_path(found->d_name) == report_format_named("json");
}

static bool add_folder(inputs *list, const char *folder, bool baseline)
{
    struct dirent **names;
    int count = scandir(folder, &names, is_results_name, versionsort);
    if (count < 0) {
        text_complain("%s: %s", folder, strerror(errno));
        return false;
    }
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        add_file(list, text_format("%s%s%s", folder, slash, names[i]->d_name), baseline);
        free(names[i]);
    }
    free((void *)names);
    if (count == 0)
        text_complain("%s: the folder holds no .json file", folder);
    return count > 0;
}

static bool add_paths(inputs *list, const json_t *paths, bool baseline)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        struct stat found;
        if (stat(path, &found) != 0 || !S_ISDIR(found.st_mode))
            add_file(list, text_copy(path), baseline);
        else if (!add_folder(list, path, baseline))
            return false;
    }
    return true;
}

input *inputs_find(const inputs *list, const char *path)
{
    struct stat wanted;
    bool exists = stat(path, &wanted) == 0;
    for (size_t i = 0; i < list->count; i++) {
        input *file = &list->files[i];
        if (strcmp(file->path, path) == 0 ||
            (exists && file->device == wanted.st_dev && file->inode == wanted.st_ino))
            return file;
    }
    return NULL;
}

/* Both the file and the name may hold '=', so each one is tried. */
static bool apply_label(inputs *list, const char *label)
{
    for (const char *equals = label; (equals = strchr(equals, '=')) && equals[1]; equals++) {
        char *path = text_format("%.*s", (int)(equals - label), label);
        input *file = inputs_find(list, path);
        free(path);
        if (file) {
            free(file->about.label);
            file->about.label = text_valid(equals + 1);
            file->about.named = true;
            return true;
        }
    }
    text_complain("--label takes FILE=NAME, with one of the files to compare; got '%s'", label);
    return false;
}

static char *without_extension(const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    char *stem =
        text_format("%.*s", (int)(dot && dot > name ? dot - path : (long)strlen(path)), path);
    char *valid = text_valid(strcmp(path, "-") == 0 ? "stdin" : stem);
    free(stem);
    return valid;
}

/* A file's name, or its path if another has that name. Names often hold the host's. */
static void label_the_rest(inputs *list, bool anonymous)
{
    json_t *uses = json_object();
    for (size_t i = 0; i < list->count; i++) {
        char *stem = without_extension(basename(list->files[i].path));
        json_set_count(uses, stem, json_get_count(uses, stem) + 1);
        free(stem);
    }
    for (size_t i = 0; i < list->count; i++) {
        input *file = &list->files[i];
        char *stem = without_extension(basename(file->path));
        if (!file->about.label)
            file->about.label = anonymous                         ? text_format("run%zu", i + 1)
                                : json_get_count(uses, stem) == 1 ? text_copy(stem)
                                                                  : without_extension(file->path);
        free(stem);
    }
    json_decref(uses);
}

static void make_labels_unique(inputs *list)
{
    json_t *taken = json_object();
    for (size_t i = 0; i < list->count; i++) {
        char **label = &list->files[i].about.label;
        while (json_object_get(taken, *label)) {
            size_t uses = json_get_count(taken, *label) + 1;
            json_set_count(taken, *label, uses);
            text_append(label, " #%zu", uses);
        }
        json_set_count(taken, *label, 1);
    }
    json_decref(taken);
}

bool inputs_list(const json_t *flags, inputs *list)
{
    if (!add_paths(list, json_object_get(flags, "baseline"), true) ||
        !add_paths(list, json_object_get(flags, ""), false))
        return false;
    const json_t *labels = json_object_get(flags, "label");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        if (!apply_label(list, json_string_value(json_array_get(labels, i))))
            return false;
    }
    label_the_rest(list, flags_text(flags, "anonymous"));
    make_labels_unique(list);
    return true;
}

/* A --label that names the file's host, or a path, gives way to the file's number. */
static void hide_label(inputs *list, input *file, const results *record)
{
    char *clean = file->about.named ? text_anonymized(record, file->about.label) : NULL;
    if (clean && !text_equal(clean, file->about.label)) {
        free(file->about.label);
        file->about.label = text_format("run%td", file - list->files + 1);
        make_labels_unique(list);
    }
    free(clean);
}

bool inputs_read(inputs *list, bool anonymous, results_thrift thrift, collection *all)
{
    bool valid = true;
    thrift.shared = json_object();
    for (input *file = list->files; file < list->files + list->count; file++) {
        results *record;
        fault why;
        if (!journal_read_results(file->path, thrift, &record, &why)) {
            text_complain("%s", why.text);
            valid = false;
            continue;
        }
        if (anonymous) {
            hide_label(list, file, record);
            results_anonymize(record);
        }
        compared_file about = file->about;
        about.label = text_copy(about.label);
        collection_add(all, record, about, list->count == 1);
    }
    json_decref(thrift.shared);
    if (valid)
        collection_finish(all);
    return valid;
}

void inputs_clear(inputs *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].path);
        free(list->files[i].about.label);
    }
    free(list->files);
}
