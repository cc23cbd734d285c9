/* A results file that is accepted can be shown in every format, and read again once written. */
#include "fuzz.h"

#include "cli/anonymize.h"
#include "report/view.h"
#include "suites/offload/model.h"
#include "suites/registry.h"

static bool read_bytes(const void *bytes, size_t size, results **record)
{
    fault why;
    return results_parse(bytes, size, "fuzz.json", (results_thrift){0}, record, &why);
}

static void assert_round_trip(const results *record)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    results_write(record, out);
    fclose(out);
    results *again = NULL;
    bool read = read_bytes(text, length, &again);
    assert(read && again->row_count == record->row_count);
    results_destroy(again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!view_at(0))
        suites_register_views();
    results *record = NULL;
    if (!read_bytes(data, size, &record))
        return 0;
    assert_round_trip(record);
    for (size_t i = 0; report_format_at(i); i++)
        report_write(report_format_at(i), record, &(report_options){.width = 80}, fuzz_sink());
    json_t *call = json_pack("{ssssss}", "op", "add", "size", "1000", "data", "resident");
    model_predict(json_array_get(record->models, 0), call);
    json_decref(call);
    /* As --resume does with a saved file's rows. */
    report_annotate(record);
    results_anonymize(record);
    results_destroy(record);
    return 0;
}
