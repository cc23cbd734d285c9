#include "base/memory.h"
#include "base/text.h"
#include "cli/anonymize.h"

#include "support/unit.h"

static results *sample_record(const char *host)
{
    results *record = results_create();
    record->config = text_copy("[kernel]\ndefine.tile = 8\ndefine.ROWS=2\n");
    json_set_text(record->host, "name", host);
    json_array_append_new(record->devices,
                          json_pack("{ssssssss}", "id", "cuda:0", "backend", "cuda", "name",
                                    "GeForce GTX 1080/PCIe/SSE2", "uuid",
                                    "GPU-0123abcd-0123-4567-89ab-0123456789ab"));
    return record;
}

/* A second pass, as in a resumed run, must change nothing. */
static void assert_becomes(const char *text, const char *expected)
{
    results *record = sample_record("node7.lab.example");
    char *once = text_anonymized(record, text), *twice = text_anonymized(record, once);
    assert_string_equal(once, expected);
    assert_string_equal(twice, expected);
    free(twice);
    free(once);
    results_destroy(record);
}

UNIT_TEST(paths_hosts_and_uuids_are_hidden_however_they_are_written)
{
    static const char *const texts[][2] = {
        {"source = /home/ann/My Work/k.cl ; x", "source = <path>/k.cl ; x"},
        {"source = Ann Lee/k.cl", "source = <path>/k.cl"},
        {"arg.x=in ../ann/x.npy", "arg.x=in <path>/x.npy"},
        {"in Ann Lee/x.npy", "in <path>/x.npy"},
        {"ann/k.cu:3: error", "<path>/k.cu:3: error"},
        {"can't write '/home/ann.lee'.", "can't write '<path>'."},
        {"in ~/ann, then ./b", "in <path>, then <path>"},
        {"-I/home/ann/inc -DN=4", "-I<path> -DN=4"},
        {"-Iann -I ann/inc -I../ann -L/ann", "-I<path> -I <path> -I<path> -L<path>"},
        {"-isystem/opt/ann --include-path=ann", "-isystem<path> --include-path=<path>"},
        {"-I\"/home/Ann Lee\" -O2", "-I\"<path>\" -O2"},
        {"-I/home/Ann B. Lee/inc -O2", "-I<path> -O2"},
        {"-DROOT=\\\"/home/ann\\\" -x/home/ann", "-DROOT=\\\"<path>\\\" <path>"},
        {"cache = /home/Ann Lee\nsize = 4", "cache = <path>\nsize = 4"},
        {"/home/o'neil/ann (old)/k.cl:1", "<path>/k.cl:1"},
        {"/data/by=ann/k.cl -DN=1 -include ann/k.h", "<path>/k.cl -DN=1 -include <path>/k.h"},
        {"/a/ann:/b/ann,/c/ann", "<path>:<path>,<path>"},
        {"@/home/ann/flags $HOME/ann {/ann/x}", "@<path> <path> {<path>}"},
        {"#from home/ann/work", "#from <path>"},
        {"see file:///home/ann or ‘/home/ann/k.h’", "see file:<path> or ‘<path>/k.h’"},
        {"; C:\\Users\\Ann Lee\\k", "; <path>"},
        {"[decode]\nmodel = runs/lr=3, ann/secret", "[decode]\nmodel = <path>, <path>"},
        {"[decode]\nmodel = anns\ntype = f16, f32", "[decode]\nmodel = <path>\ntype = f16, f32"},
        {"[decode]\nmodel = Tiny,\n\n(ann), \"a, b\",\nx/y=z/m.gguf,m.gguf, ann’s",
         "[decode]\nmodel = Tiny,\n\n<path>, \"<path>\",\n<path>/m.gguf,m.gguf, <path>"},
        {"[kernel]\nsource.cuda = Ann lr=3, b/k.cu", "[kernel]\nsource.cuda = <path>/k.cu"},
        {"[kernel]\nexpect.y = ann/lr=3/y.npy", "[kernel]\nexpect.y = <path>/y.npy"},
        {"arg.x=in ann/lr=3/x.npy size=4", "arg.x=in <path>/x.npy size=4"},
        {"arg.x = constant Ann Lee/x.npy", "arg.x = constant <path>/x.npy"},
        {"error: ann/My Work/k.cl:1: oops", "error: <path>/k.cl:1: oops"},
        {"ann/k.wgsl has no function", "<path>/k.wgsl has no function"},
        {"in by=ann/x.npy", "in <path>/x.npy"},
        {"node7.lab.example, NODE7 and node70", "<host>, <host> and node70"},
        {"GPU-0123abcd-0123-4567-89ab-0123456789ab lost", "<uuid> lost"},
        {"MIG-ffffffff-0123-4567-89ab-0123456789ab", "MIG-<uuid>"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_becomes(texts[i][0], texts[i][1]);
}

UNIT_TEST(expressions_units_and_options_stay)
{
    static const char *const texts[] = {
        "size / 2, size/2, (n+1)/k, size /4 at 3 GB/s",
        "threads = size/tile/2, size /ROWS, M/N/K, -size/2",
        "[offload]\nmodel = off\n[decode]\nmodel = llama-2-7b, config.json\ntitle = model = a",
        "decode context=0 model=qwen2-494M type=q4_0",
        "Debian GNU/Linux; upload/download // -cl-fast-relaxed-math -include k.h",
        "kernel define.N=size/2 hash=76d893b132f772f2 source=k.cl",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_becomes(texts[i], texts[i]);
}

UNIT_TEST(a_compiler_does_not_tell_the_folders_of_a_define)
{
    results *record = sample_record("node7");
    text_append(&record->config, "define.ROOT = /home/ann_lee/Acme Corp/tile\n");
    result_row row = {.params = json_pack("{ss}", "hash", "1"),
                      .reason = text_copy("unknown: 'ann_lee' \"Acme\" ‘Corp’ 'tile' 'y' home")};
    result_row clean = row_anonymized(record, &row);
    assert_string_equal(clean.reason, "unknown: '<path>' \"<path>\" ‘<path>’ 'tile' 'y' home");
    row_clear(&clean);
    row_clear(&row);
    results_destroy(record);
}

UNIT_TEST(a_host_named_like_a_keyword_spoils_no_join)
{
    results *record = sample_record("cuda");
    json_set_text(record->host, "config_folder", "/home/Ann Lee");
    result_row ours = {.suite = text_copy("gemm"), .case_name = text_copy("gemm library=cuda")};
    result_row theirs = {.suite = text_copy("kernel"),
                         .params = json_pack("{ss}", "hash", "76d893b132f772f2"),
                         .case_name = text_copy("kernel define.ON=cuda source.cuda=k.cu")};
    results_add(record, &ours);
    results_add(record, &theirs);
    assert_false(results_are_anonymous(record));
    results_anonymize(record);
    assert_true(results_are_anonymous(record));
    assert_int_equal(json_object_size(record->host), 0);
    assert_string_equal(record->rows[0].case_name, "gemm library=cuda");
    assert_string_equal(record->rows[1].case_name, "kernel define.ON=<host> source.cuda=k.cu");
    const json_t *device = results_device(record, "cuda:0");
    assert_string_equal(json_get_text(device, "name"), "GeForce GTX 1080/PCIe/SSE2");
    assert_null(json_object_get(device, "uuid"));
    results_destroy(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_hosts_and_uuids_are_hidden_however_they_are_written),
        cmocka_unit_test(expressions_units_and_options_stay),
        cmocka_unit_test(a_compiler_does_not_tell_the_folders_of_a_define),
        cmocka_unit_test(a_host_named_like_a_keyword_spoils_no_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
