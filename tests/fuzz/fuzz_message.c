/* What a damaged worker might send: a fault is never "ok", and a row is whole or refused. */
#include "fuzz.h"

#include "results/results.h"
#include "runner/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    inbox box = {fuzz_text(data, size), size};
    json_t *message = inbox_take(&box);
    fault why;
    result_row row;
    if (message_is_fault(message, &why)) {
        assert(why.outcome != OUTCOME_OK && why.code[0] && why.text[0]);
    } else if (row_from_json(json_object_get(message, "row"), &row, &why)) {
        row_note(&row, "fuzz", "a note");
        row_set_metric(&row, "compute", 1, "GFLOP/s", "host");
        json_decref(row_to_json(&row));
        row_clear(&row);
    }
    json_decref(message);
    free(box.bytes);
    return 0;
}
