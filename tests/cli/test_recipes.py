"""The commands of docs/recipes.md, on small cases."""

import os
import re
import subprocess
import sys

import harness

sys.path.append(str(harness.SOURCE / "tests" / "offload"))
import priced  # noqa: E402

# Slow scripted devices keep the cost model's ladders short.
PRICED = priced.environment(card="2000 1000 500 0.5 0.1", host="0 1 0 0 1") | {
    "PRICES_WORKERS": "workers"
}

# A run keeps its arguments, and gets more that make it brief.
SHELL = """
set -e
gpurun() {
    case "$*" in
    predict*|*--outliers*) "$PROGRAM" "$@"; return ;;
    compare*) "$PROGRAM" "$@" || [ $? = 1 ]; return ;;
    --format*) small="--backend=cpu --section=peak" ;;
    offload*) small="--backend=card --section=offload --set global.baseline=host
        --set offload.op=matvec --set offload.size=64x64
        --set offload.data=vectors
        --set offload.cache=warm --set global.timeout=2s" ;;
    model*) small="--backend=cpu --set decode.model=tiny" ;;
    gemm*) small="--backend=cpu --set gemm.size=32" ;;
    bandwidth*) small="--backend=opencl --section=stream --set stream.size=1Ki
        --set stream.op=add" ;;
    *) small= ;;
    esac
    SLURM_LOCALID=0 "$PROGRAM" "$@" $small --set global.samples=1 --set global.warmup=0
}
set -f
"""
ANSWERS = ("Arithmetic peak", "predicted", "tokens/s", "best", "gemm", "opencl")


class Recipes(harness.TestCase):
    def test_each_recipe_gives_its_answer(self):
        self.need("opencl")
        page = (harness.SOURCE / "docs/recipes.md").read_text(encoding="utf-8")
        recipes = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
        for recipe, answer in zip(recipes, ANSWERS, strict=True):
            with self.subTest(recipe):
                script = f"PROGRAM=$1\n{SHELL}{recipe}"
                command = ["sh", "-c", script, "sh", harness.PROGRAM]
                env = os.environ | (PRICED if "offload" in recipe else {})
                done = subprocess.run(
                    command, cwd=self.folder, env=env, capture_output=True, text=True
                )
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertIn(answer, done.stdout)


if __name__ == "__main__":
    harness.main()
