/* `gpurun devices` */
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/flags.h"
#include "runner/backend_set.h"

#include <string.h>

#define PATIENCE_S 30

static const flag_spec flags_table[] = {
    {"format", "FORMAT", "table json", .help = "table or json, which has every property"},
    {"plugin", "PATH", .repeatable = true, .help = "load this plugin too"},
    {"help", .help = "show this"},
    {0},
};

static void print_clean(const char *before, const char *text, const char *after)
{
    char *printable = text_printable(text ? text : "", false);
    printf("%s%s%s", before, printable, after);
    free(printable);
}

static const char *kind_in_words(const json_t *properties)
{
    if (json_text_is(properties, "kind", "software"))
        return "software: runs on the CPU";
    if (json_text_is(properties, "kind", "cpu"))
        return "CPU";
    return json_text_is(properties, "integrated", "1") ? "integrated GPU" : "discrete GPU";
}

static void print_target(const target *on, bool is_default, int indent)
{
    const json_t *properties = on->properties;
    printf("%-*s", indent, on->id);
    print_clean("", json_get_text(properties, "name"), "");
    printf(" (%s%s)\n%*s", kind_in_words(properties), is_default ? "; the default" : "", indent,
           "");
    print_clean("driver ", json_get_text(properties, "driver"), "");
    const char *memory = json_get_text(properties, "memory_bytes");
    if (memory)
        printf(", %s", text_bytes(strtoull(memory, NULL, 10)).text);
    if (json_get_text(properties, "pci"))
        print_clean(", PCI ", json_get_text(properties, "pci"), "");
    if (!target_is_usable(on))
        print_clean("; unusable: ", json_get_text(properties, "unusable"), "");
    putchar('\n');
}

static void print_table(backend_set *all)
{
    int indent = 0;
    for (size_t i = 0; i < all->count; i++)
        if ((int)strlen(all->backends[i].name) + 5 > indent)
            indent = (int)strlen(all->backends[i].name) + 5;
    for (size_t i = 0; i < all->count; i++) {
        backend_entry *backend = &all->backends[i];
        for (size_t j = 0; j < backend->target_count; j++)
            print_target(&backend->targets[j],
                         backend->target_count > 1 &&
                             &backend->targets[j] == backend_set_best(backend),
                         indent);
    }
    for (size_t i = 0; i < all->count; i++) {
        const backend_entry *backend = &all->backends[i];
        if (!backend->reason)
            continue;
        print_clean("", backend->name, "");
        printf("%*s", indent - (int)strlen(backend->name), "");
        print_clean("unavailable: ", backend->reason, "\n");
    }
    if (all->count == 0)
        puts("No plugin was found beside the program or in GPURUN_PLUGIN_PATH.");
}

static void print_json(const backend_set *all)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->backends[i].target_count; j++)
            json_array_append_new(devices, target_describe(&all->backends[i].targets[j]));
    json_t *listing = json_pack("{sssisoso}", "format", "gpurun-devices", "format_version", 1,
                                "devices", devices, "unavailable", backend_set_unavailable(all));
    json_dumpf(listing, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(listing);
}

static int list_devices(const json_t *flags)
{
    if (flags_text(flags, "help")) {
        puts("Usage: gpurun devices [options]\n\n"
             "Lists every backend and device, and why a missing one is missing.\n");
        flags_print(flags_table, stdout);
        return EXIT_OK;
    }
    if (flags_text(flags, "")) {
        text_complain("`devices` takes no argument, but got '%s'", flags_text(flags, ""));
        return EXIT_USAGE;
    }
    backend_set *all = backend_set_create(json_object_get(flags, "plugin"), NULL, PATIENCE_S);
    for (size_t i = 0; backend_set_at(all, i); i++)
        backend_set_stop_workers(all, true);
    if (text_equal(flags_text(flags, "format"), "json"))
        print_json(all);
    else
        print_table(all);
    backend_set_destroy(all);
    return EXIT_OK;
}

int cli_devices(int argc, char **argv)
{
    json_t *flags = flags_parse(flags_table, argc, argv);
    int status = flags ? list_devices(flags) : EXIT_USAGE;
    json_decref(flags);
    return status;
}
