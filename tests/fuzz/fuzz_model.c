/* An accepted GGUF file holds every row that its model reads, and an accepted config.json is within
 * the limits. */
#include "fuzz.h"

#include "suites/decode/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    model net = {0};
    fault why = {0};
    bool gguf = size > 0 && data[0] == 'G';
    bool read = gguf ? model_from_gguf(data, size, &net, &why)
                     : model_from_config((const char *)data, size, &net, &why);
    assert(read ? net.shape.layers <= MODEL_MAX_LAYERS : why.text[0] != '\0');
    for (size_t i = 0; read && gguf && i < net.tensor_count; i++) {
        const tensor *each = &net.tensors[i];
        if (!each->rows)
            continue;
        assert(each->data >= data &&
               each->data + each->rows * tensor_row_bytes(each) <= data + size);
        double *row = memory_zeroed(each->columns, sizeof *row);
        tensor_decode_row(each, each->rows - 1, row);
        free(row);
    }
    model_close(&net);
    return 0;
}
