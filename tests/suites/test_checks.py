"""Each suite's check catches a device that quietly does the wrong thing."""

import harness

LIAR = ("--plugin", harness.BUILD / "tests/suites/libgpurun-liar.so", "--backend=liar")


class Checks(harness.TestCase):
    def assert_caught(self, lie, config, count, reason=""):
        rows = self.results(config, *LIAR, status=1, env={"LIE": lie})["results"]
        self.assertEqual(len(rows), count)
        for row in rows:
            with self.subTest(row["case"]):
                self.assertEqual(row["status"], "wrong", row["reason"])
                self.assertIn(reason, row["reason"])
                self.assertIsNone(row["host_us"])

    def verdict(self, lie, *args, keys="size = 4Ki"):
        env = {"LIE": lie, "LIE_FILE": str(self.folder / "first")}
        (row,) = self.results(f"[timer]\nallocate = outside\n{keys}", *LIAR, *args, env=env)[
            "results"
        ]
        return next(note["text"] for note in row["notes"] if note["code"] == "verdict")

    def test_a_transfer_that_loses_its_last_word_is_wrong(self):
        self.assert_caught("short", "[transfer]\nsize = 4000", 7, "byte 3996 ")

    def test_a_buffer_that_is_not_all_written_is_wrong(self):
        config = "[alloc]\nsize = 4000\nmemory = device, pinned, shared"
        self.assert_caught("short", config, 9, "byte 3996 ")

    def test_a_timed_round_trip_that_loses_a_word_is_wrong(self):
        self.assert_caught("short", "[timer]\nsize = 4000", 2, "byte 3996 ")

    def test_a_round_trip_that_is_left_out_of_a_sum_is_wrong(self):
        config = "[timer]\nsize = 4Ki\nregions = 8\nallocate = outside"
        self.assert_caught("every-other-trip", config, 1, "did not come back")

    def test_a_read_back_that_loses_a_word_is_wrong(self):
        config = "[chain]\nop = add\nlength = 3\nfinish = readback, readback-each"
        self.assert_caught("short", config, 2, "byte 3996 ")

    def test_one_wrong_operation_early_in_a_long_sum_is_caught(self):
        config = "[chain]\nop = add\nsize = 64\nlength = 3, 5000\noutput = reuse, fresh"
        self.assert_caught("second-operand", config, 4)

    def test_a_wrong_product_is_caught_though_the_next_agrees_with_it(self):
        config = "[chain]\nop = matmul\nsize = 16\nlength = 3\noutput = reuse, fresh"
        self.assert_caught("second-operand", config, 2)

    def test_a_stream_of_the_wrong_array_is_wrong(self):
        self.assert_caught("operand", "[stream]\nsize = 5000\nop = add, triad, dot", 3)

    def test_a_loop_that_ends_one_trip_early_is_wrong(self):
        self.assert_caught("trip", "[peak]\ntype = f32, f64, i32", 3, "multiply-add loop")

    def test_a_first_kernel_that_does_nothing_is_wrong(self):
        self.assert_caught("trip", "[startup]\ncache = cold", 6, "multiply-add loop")

    def test_an_honest_timer_is_trusted(self):
        self.assertRegex(self.verdict("none"), "^trusted: ")

    def test_one_worker_with_a_broken_timer_decides_a_repeated_verdict(self):
        self.assertRegex(self.verdict("slow-at-first", "--repeat=2"), "^not trusted: .*times less")

    def test_a_copy_may_read_zero_only_if_it_could_fit_in_a_tick(self):
        self.assertRegex(self.verdict("zero-copies", keys="size = 8M"), "^not trusted: .*zero")
        self.assertRegex(self.verdict("zero-copies", keys="size = 4"), "^trusted: ")

    def test_a_region_ends_with_the_wait_that_was_asked_for(self):
        self.assertRegex(self.verdict("spins", keys="size = 4Ki\nwait = block"), "^trusted: ")
        self.assertRegex(self.verdict("spins", keys="size = 4Ki\nwait = spin"), "^not trusted: ")

    def test_each_broken_timer_is_called_what_it_is(self):
        for lie, words in {
            "zero": "read zero",
            "backwards": "ran backwards",
            "wrapped": "wraps",
            "fast": r"reads [34]\d\S* times the host",
            "slow": r"reads 4\d\S* times less",
            "slow-batches": r"reads 4\d\S* times less",
        }.items():
            with self.subTest(lie):
                self.assertRegex(self.verdict(lie), f"^not trusted: .*{words}")


if __name__ == "__main__":
    harness.main()
