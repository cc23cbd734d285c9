/* Where plugins are looked for. */
#include "plugin/plugin.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#define PREFIX "libgpurun-"
#define SUFFIX ".so"

static bool is_plugin_name(const char *file)
{
    return fnmatch(PREFIX "?*" SUFFIX, file, 0) == 0;
}

char *plugin_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    if (!is_plugin_name(file))
        return text_copy(file);
    return text_format("%.*s", (int)(strlen(file) - strlen(PREFIX SUFFIX)), file + strlen(PREFIX));
}

static int is_plugin_entry(const struct dirent *entry)
{
    return is_plugin_name(entry->d_name);
}

/* `seen` is a set of names. */
static void add_path(json_t *paths, json_t *seen, const char *path, bool always)
{
    char *name = plugin_name_of(path);
    if (always || !json_object_get(seen, name))
        json_array_append_new(paths, json_string_nocheck(path));
    json_object_set_new_nocheck(seen, name, json_true());
    free(name);
}

static void add_folder(json_t *paths, json_t *seen, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_plugin_entry, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s/%s", folder, entries[i]->d_name);
        add_path(paths, seen, path, false);
        free(path);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
}

static void add_own_folders(json_t *paths, json_t *seen, const char *below)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return;
    char *own = file_folder(program);
    char *beside = text_format("%s%s", own, below);
    char *installed = text_format("%s/%s%s", own, GPURUN_PLUGINS_FROM_PROGRAM, below);
    add_folder(paths, seen, beside);
    add_folder(paths, seen, installed);
    free(installed);
    free(beside);
    free(own);
    free(program);
}

json_t *plugin_search(const json_t *named, size_t *first_optional)
{
    json_t *paths = json_array();
    json_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(named); i++)
        add_path(paths, seen, json_string_value(json_array_get(named, i)), true);

    /* An empty entry is passed over: to a shell it would mean the current folder. */
    char *folders = text_copy(getenv("GPURUN_PLUGIN_PATH"));
    char *rest = folders;
    for (char *folder; (folder = strsep(&rest, ":"));)
        if (*folder)
            add_folder(paths, seen, folder);
    free(folders);

    add_own_folders(paths, seen, "");
    if (first_optional)
        *first_optional = json_array_size(paths);
    add_own_folders(paths, seen, "/optional");
    json_decref(seen);
    return paths;
}
