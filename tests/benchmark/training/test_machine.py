"""seabench lives in other people's processes: it works under their settings, and leaves those as they were."""

import platform
import subprocess
import sys

import pytest
from support import plan, trained


def run_python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_trains_after_the_caller_has_set_fp32_precision_and_imported_the_script(tmp_path):
    run_python(
        """if True:
        import sys, torch, seabench.run
        from seabench.training.machine import tensor_float_products

        torch.backends.fp32_precision = "ieee"
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        rows = seabench.run("Raincoat", "demo-har", scenarios="1:2", seeds=1, steps=2, mlflow=False, out=sys.argv[1])
        assert rows.error.tolist() == [""], rows.error[0]
        for precision in ("tf32", "ieee"):
            torch.backends.cuda.matmul.fp32_precision = precision
            with tensor_float_products():
                assert torch.backends.cuda.matmul.allow_tf32
            assert torch.backends.cuda.matmul.fp32_precision == precision
        """,
        tmp_path,
    )


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_after_loading_a_model_or_training_freed_memory_goes_back_to_the_system(tmp_path):
    (tmp_path / "model").write_bytes(trained(plan(["Source"])).to_bytes())
    kept = run_python(
        """if True:
        import sys, numpy, psutil, seabench

        def megabytes_kept():
            before = psutil.Process().memory_info().rss
            numpy.ones(300 << 20, "uint8")
            return (psutil.Process().memory_info().rss - before) >> 20

        seabench.load_model(sys.argv[1] + "/model").predict(numpy.zeros((1, 6, 24)))
        print(megabytes_kept())
        seabench.run("Source", "demo-har", scenarios="1:2", seeds=1, steps=2, mlflow=False, out=sys.argv[1], quiet=True)
        print(megabytes_kept())
        """,
        tmp_path,
    )
    assert [int(megabytes) < 50 for megabytes in kept.split()] == [True, True]
