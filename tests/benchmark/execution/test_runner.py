"""Grids: storing, resuming, and giving one result however the runs are spread."""

import json
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import pandas as pd
import psutil
import pytest
import torch
from support import SEABENCH, command, plan, process, quick_run, results, wait_for_runs

import seabench
from seabench.execution import costs, jobs, scheduling
from seabench.planning.request import Execution
from seabench.storage.store import Store
from seabench.training import fitting

GRID = ["run", "--algos", "Source", "target", "sea++", "DANN", "--dataset", "demo-rul", "--steps", "40", "--seeds", "2"]
GRID += ["--scenarios", "1:2", "1:3", "4:2", "--no-mlflow", "--set", "dropout=0.1"]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    assert command(*GRID, "--workers", 1, "--out", folder) == 0
    return folder


def same(folder, serial):
    pd.testing.assert_frame_equal(results(folder), results(serial), check_exact=True)


def test_runs_csv_keeps_the_contract(serial):
    rows = pd.read_csv(serial / "runs.csv")
    assert list(rows)[:10] == [
        "dataset",
        "algorithm",
        "source",
        "target",
        "seed",
        "steps",
        "status",
        "rmse",
        "score",
        "train_seconds",
    ]
    assert len(rows.drop_duplicates(["algorithm", "source", "target", "seed"])) == len(rows) == 24
    assert set(zip(rows.status, rows.steps, rows.caveat)) == {("ok", 40, "simulated")}


def test_a_run_alone_equals_the_same_run_in_a_grid(serial, tmp_path):
    alone = seabench.run(
        ["DANN", "Source"],
        "demo-rul",
        scenarios="1:3",
        steps=40,
        seeds=1,
        settings={"dropout": 0.1},
        out=tmp_path,
        mlflow=False,
    )
    assert results(serial).set_index("id").rmse[alone.id].tolist() == pytest.approx(alone.rmse.tolist(), rel=1e-14)
    assert results(serial).query("algorithm == 'DANN'").rmse.is_unique


def test_workers_give_the_serial_results(serial, tmp_path):
    assert command(*GRID, "--workers", 2, "--out", tmp_path) == 0
    same(tmp_path, serial)


def test_stacks_give_the_serial_results_within_rounding(serial, tmp_path, monkeypatch):
    sizes, train = [], fitting.train
    monkeypatch.setattr(fitting, "train", lambda runs, *rest: sizes.append(len(runs)) or train(runs, *rest))
    assert command(*GRID, "--stack", 6, "--workers", 1, "--out", tmp_path) == 0
    assert sorted(sizes) == [4, 4, 6, 6]  # Source and Target are trained once per domain
    assert results(tmp_path).rmse.tolist() == pytest.approx(results(serial).rmse.tolist(), rel=0.02)


def test_a_stack_is_sized_to_the_memory_and_halved_if_that_was_wrong(tmp_path, monkeypatch):
    made, train = plan(["DANN"]), fitting.train
    [run] = made.runs()
    free = 3 * (costs.data_bytes(made.dataset) + 7 * costs.step_bytes(run, made.dataset, "cuda"))
    assert [scheduling.stack_size(run, made.dataset, size) for size in (0, free)] == [1, 7]

    def at_most_two(runs, *rest):
        if len(runs) > 2:
            raise MemoryError
        return train(runs, *rest)

    monkeypatch.setattr(fitting, "train", at_most_two)
    rows = seabench.run("DANN", "demo-har", scenarios="1:2", steps=2, seeds=5, stack=5, out=tmp_path, mlflow=False)
    assert rows.status.tolist() == ["ok"] * 5


def test_for_a_gpu_runs_that_differ_in_weights_form_equal_stacks(monkeypatch):
    made = plan(["DANN", "Boosting"], seeds=5)
    runs = [run for reversal in (0.1, 0.2) for run in made.with_settings({"reversal": reversal}).runs()]
    runs = list({run.id: run for run in runs}.values())
    free = 3 * (costs.data_bytes(made.dataset) + 8 * costs.step_bytes(runs[0], made.dataset, "cuda"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, free))
    work = scheduling.jobs(runs, made.dataset, Execution(device="cuda"))
    assert sorted((job.device, len(job.trainings)) for job in work) == [("cpu", 1)] * 5 + [("cuda", 5)] * 2
    assert scheduling.worker_count(work * 1000, made.dataset, Execution(device="cuda")) == 1


def test_shards_merge_by_copying(serial, tmp_path, capsys):
    for index in (1, 2, 3):
        assert command(*GRID, "--workers", 1, "--shard", f"{index}/3", "--out", tmp_path / str(index)) == 0
        shutil.copytree(tmp_path / str(index), tmp_path / "merged", dirs_exist_ok=True)
    assert sum(len(results(tmp_path / str(index))) for index in (1, 2, 3)) == 24
    assert command(*GRID, "--out", tmp_path / "merged") == 0
    assert "24 runs, 24 already stored." in capsys.readouterr().out
    same(tmp_path / "merged", serial)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_grid_leaves_nothing_behind_and_resumes(serial, tmp_path, stop):
    line = [*SEABENCH, *GRID, "--workers", "2", "--out", tmp_path]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as running:
        wait_for_runs(tmp_path, 2, running)
        workers = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(stop)
        message = running.communicate(timeout=60)[1]
    if stop != signal.SIGKILL:
        assert (running.returncode, "Traceback" in message) == (130, False)
    time.sleep(0.2)
    assert [w for w in psutil.wait_procs(workers, timeout=5)[1] if w.status() != psutil.STATUS_ZOMBIE] == []
    kept = {path: path.read_bytes() for path in tmp_path.glob("runs/*.jsonl")}
    assert 2 <= len(kept) < 24
    assert command(*GRID, "--workers", 1, "--out", tmp_path) == 0
    assert all(path.read_bytes() == content for path, content in kept.items())
    same(tmp_path, serial)


def test_two_runners_share_a_folder(serial, tmp_path):
    both = [subprocess.Popen([*SEABENCH, *GRID, "--workers", "1", "--quiet", "--out", tmp_path]) for _ in range(2)]
    assert [running.wait(300) for running in both] == [0, 0]
    same(tmp_path, serial)


def test_damaged_results_are_made_again_and_newer_ones_refused(serial, tmp_path, capsys):
    shutil.copytree(serial, tmp_path, dirs_exist_ok=True)
    path = next(tmp_path.glob("runs/*"))
    path.write_bytes(path.read_bytes()[:50])
    assert command(*GRID, "--out", tmp_path) == 0
    same(tmp_path, serial)
    path.write_text(json.dumps({"format": 99}))
    assert command("tables", "--out", tmp_path) == 2
    assert "newer seabench" in capsys.readouterr().err


def test_a_packed_folder_resumes_without_its_run_files(serial, tmp_path, capsys):
    shutil.copytree(serial, tmp_path, dirs_exist_ok=True)
    Store(tmp_path).pack()
    shutil.rmtree(tmp_path / "runs")
    assert command(*GRID, "--out", tmp_path) == 0
    assert "24 already stored" in capsys.readouterr().out
    same(tmp_path, serial)


def test_a_diverged_run_names_its_step_and_the_grid_goes_on(tmp_path, capsys):
    options = [
        "--dataset",
        "demo-rul",
        "--scenarios",
        "1:2",
        "--seeds",
        1,
        "--steps",
        20,
        "--no-mlflow",
        "--out",
        tmp_path,
    ]
    assert command("run", "--algos", "Coral", "Source", "--set", "lambda_coral=1e39", *options) == 1
    rows = results(tmp_path).set_index("algorithm")
    assert rows.status.to_dict() == {"Coral": "failed", "Source": "ok"}
    assert rows.error["Coral"] == "diverged at step 1: the gradient of the coral term is not finite"
    assert "1 of 2 runs failed" in capsys.readouterr().err


def test_dask_gives_the_serial_results_even_if_a_worker_is_killed(serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=tmp_path / "dask", **options
        ) as cluster,
    ):
        assert process(*GRID, "--scheduler", cluster.scheduler_address, "--out", tmp_path / "whole").returncode == 0
        same(tmp_path / "whole", serial)
        line = [*SEABENCH, *GRID, "--quiet", "--scheduler", cluster.scheduler_address, "--out", tmp_path / "killed"]
        with subprocess.Popen(line) as running:
            wait_for_runs(tmp_path / "killed", 2, running)
            psutil.Process(cluster.workers[0].pid).kill()
            assert len(list(tmp_path.glob("killed/runs/*.jsonl"))) < 24
            assert running.wait(300) == 0
    same(tmp_path / "killed", serial)


def test_an_unreachable_scheduler_is_a_clear_error(closed_port, tmp_path, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("seabench.execution.pools.CONNECT_SECONDS", 0.5)
    assert command(*GRID, "--scheduler", f"tcp://127.0.0.1:{closed_port}", "--out", tmp_path) == 2
    assert "Cannot reach a Dask scheduler" in capsys.readouterr().err


def test_a_record_has_the_versions_of_the_machine_that_trained(tmp_path, monkeypatch):
    def on_another_machine(job, dataset):
        return [replace(result, versions={"torch": "theirs"}) for result in jobs.perform(job, dataset)]

    monkeypatch.setattr("seabench.execution.pools.perform", on_another_machine)
    quick_run("Source", tmp_path)
    assert [record.versions for record in Store(tmp_path).records().values()] == [{"torch": "theirs"}]


def test_a_worker_with_other_code_stores_no_result_under_the_shipped_codes_id(monkeypatch):
    made = plan(["Coral"])
    [job] = scheduling.jobs(made.runs(), made.dataset, Execution())
    monkeypatch.setattr("seabench.algorithms.core.losses.TINY", 1.0)
    assert "other code" in jobs.perform(job, made.dataset)[0].outcome.error


def test_a_command_that_loaded_pytorchs_compiler_ends_without_a_word_on_stderr(tmp_path):
    done = process("run", "--algos", "CLUDA", "--profile", "demo", "--dry-run", "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
