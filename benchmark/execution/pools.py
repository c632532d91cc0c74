"""Where jobs run: in this process, in local workers, or on a Dask cluster. Results always come back to the caller."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import suppress
from typing import Any, Protocol

from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.execution.jobs import Job, Result, crashed, perform

CONNECT_SECONDS = 5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_resident: dict[str, Dataset] = {}
"""In a worker: the data that it was sent."""


class Pool(Protocol):
    dataset: Dataset

    def map(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        """Each job's results, as they arrive."""

    def close(self) -> None: ...


class ThisProcess:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def map(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        return (perform(job, self.dataset) for job in jobs)

    def close(self) -> None:
        pass


def _perform_resident(job: Job, key: str) -> list[Result]:
    return perform(job, _resident[key])


def _start_worker(dataset: Dataset, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=end_with_parent, daemon=True).start()
    _resident[""] = dataset


class LocalWorkers:
    """loky, unlike `multiprocessing`, does not run the user's script again in each worker."""

    def __init__(self, dataset: Dataset, workers: int) -> None:
        import loky

        self.dataset = dataset
        self.busy = False
        self.executor = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(dataset, os.getpid()), env=_ONE_THREAD
        )

    def map(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        import loky

        try:
            self.busy = True
            for future in as_completed({self.executor.submit(_perform_resident, job, "") for job in jobs}):
                yield future.result()
            self.busy = False
        except loky.BrokenProcessPool:
            raise UsageError(
                "A worker was killed, perhaps for lack of memory. Finished runs are stored: "
                "run the command again to resume, with fewer --workers if it recurs."
            ) from None

    def close(self) -> None:
        self.executor.shutdown(kill_workers=self.busy)


def connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


class Cluster:
    def __init__(self, dataset: Dataset, client: Any) -> None:
        from distributed import WorkerPlugin

        class Delivery(WorkerPlugin):
            """The scheduler hands this to each worker once, also to those that join later."""

            def __init__(self, key: str, dataset: Dataset) -> None:
                self.key, self.dataset = key, dataset

            def setup(self, worker: Any) -> None:
                from seabench.execution.pools import _resident

                _resident[self.key] = self.dataset

            def teardown(self, worker: Any) -> None:
                from seabench.execution.pools import _resident

                _resident.pop(self.key, None)

        self.dataset = dataset
        self.client, self.key = client, f"seabench-{os.urandom(8).hex()}"
        try:
            client.register_plugin(Delivery(self.key, dataset), name=self.key)
        except Exception as error:
            raise UsageError(
                f"The cluster did not take the data: {error}. Is seabench installed on every node?"
            ) from None

    def map(self, jobs: Sequence[Job]) -> Iterator[list[Result]]:
        import distributed

        waiting = {
            self.client.submit(_perform_resident, job, self.key, pure=False, priority=-index): job
            for index, job in enumerate(jobs)
        }
        for future in distributed.as_completed(list(waiting), loop=self.client.loop):
            job = waiting.pop(future)
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield [crashed(run, "every worker that tried this run died") for run in job.runs]
            except Exception as error:
                raise UsageError(
                    f"The cluster failed: {error}\nFinished runs are stored; run again to resume."
                ) from None

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and its workers with it
            if self.client.status == "running":
                self.client.unregister_worker_plugin(self.key)


class Workers:
    """Keeps a pool between a command's grids, with its data and its compiled code."""

    def __init__(self, scheduler: str | None = None) -> None:
        self.client = connect(scheduler) if scheduler else None
        self._pool: Pool | None = None

    def pool(self, dataset: Dataset, count: int) -> Pool:
        """A pool that holds `dataset`: the cluster if there is one, or else `count` local workers."""
        too_small = isinstance(self._pool, ThisProcess) and count > 1
        if self._pool and (self._pool.dataset is not dataset or too_small):
            self._pool.close()
            self._pool = None
        if not self._pool:
            if self.client:
                self._pool = Cluster(dataset, self.client)
            else:
                self._pool = LocalWorkers(dataset, count) if count > 1 else ThisProcess(dataset)
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        if self.client:
            self.client.close()
