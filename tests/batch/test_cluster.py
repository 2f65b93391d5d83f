import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
import tifffile

import chromacell as cc
from chromacell.batch.run import make_job, segmenting
from chromacell.batch.work import cluster, task
from tests import scenes
from tests.batch.drawn import film, write_film
from tests.cells.test_stored import TAUGHT

distributed = pytest.importorskip("distributed")

# Workers take an image of a few blocks for a slide.
WORKER = """
import asyncio, sys, distributed, chromacell.batch.work.task
chromacell.batch.work.task.SLIDE_PIXELS = 100_000
async def serve():
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", nthreads=1, memory_limit=0)
    async with distributed.Worker(sys.argv[1], **options) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, processes=False, **options) as local:
        yield local


@pytest.fixture
def workers(scheduler):
    command = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
    started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
    yield started
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_files(
    scheduler, workers, run, images, out, tmp_path, monkeypatch
):
    tifffile.imwrite(images / "slide.tif", scenes.picture(1, (64, 12_000)), tile=(64, 256))
    (images / "cut.png").write_bytes((images / "a.png").read_bytes()[:2000])
    run(images, out=tmp_path / "threads")
    monkeypatch.setattr(task.Labeller, "label", None)  # nothing may be labelled in this process
    scheduler.wait_for_workers(2, timeout=120)
    job = make_job(scenes.model(), scenes.NUCLEI, scheduler=scheduler.scheduler_address)
    with closing(segmenting(images, out, job)) as steps:
        next(step for step in steps if "slide.tif" in step.text and 0.8 < step.share < 0.9)
        workers[0].kill()
        assert list(steps)[-1].share == 1
    scenes.assert_same_results(out, tmp_path / "threads")


@pytest.mark.parametrize("slide_pixels", [task.SLIDE_PIXELS, 1000], ids=["by file", "by block"])
def test_a_cluster_gives_the_same_tracks(scheduler, tmp_path, out, monkeypatch, slide_pixels):
    path, model = write_film(tmp_path / "film.ome.tif"), film()[1]
    cc.segment_files(path, model, tmp_path / "threads", track=True)
    monkeypatch.setattr(task, "SLIDE_PIXELS", slide_pixels)
    scheduler.scale(1)
    cc.segment_files(path, model, out, track=True, scheduler=scheduler.scheduler_address)
    assert len(cc.read_table(out / "tracks.csv")) > 5
    scenes.assert_same_results(out, tmp_path / "threads")


def test_a_cluster_uses_the_weights_that_outlines_taught(scheduler, workers, tmp_path, out):
    model = cc.load_model(TAUGHT)
    with np.load(TAUGHT.with_suffix(".npz")) as kept:
        tifffile.imwrite(path := tmp_path / "a.tif", kept["image"])
        count = kept["labels"].max()
    cc.segment_files(path, model, tmp_path / "threads")
    results = cc.segment_files(path, model, out, scheduler=scheduler.scheduler_address)
    assert results.images[0].cells == count
    scenes.assert_same_results(out, tmp_path / "threads")


def test_a_scheduler_that_goes_away_ends_the_run_plainly(scheduler, run, images, out, monkeypatch):
    address = scheduler.scheduler_address
    with closing(segmenting(images, out, make_job(scenes.model(), scheduler=address))) as steps:
        next(step for step in steps if step.text == "a.png")  # it waits, as there is no worker
        scheduler.close()
        with pytest.raises(OSError, match="is gone"):
            list(steps)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(OSError, match=f"Cannot reach a dask scheduler at {address}"):
        run(images, scheduler=address)


def test_cancelling_stops_a_worker_in_the_middle_of_an_image(scheduler, images, out, monkeypatch):
    begun, ended = threading.Event(), threading.Event()

    def work_for_ever(*_):
        try:
            while not ended.wait(0.01):
                begun.set()
                yield 0.5
        finally:
            ended.set()

    monkeypatch.setattr(task, "working", work_for_ever)
    scheduler.scale(1)
    job = make_job(scenes.model(), scheduler=scheduler.scheduler_address)
    with closing(segmenting(images / "a.png", out, job)) as steps:
        next(step for step in steps if begun.is_set())
    has_stopped = ended.wait(10)
    ended.set()
    assert has_stopped


def test_a_worker_of_another_version_makes_no_cells(scheduler, run, images, monkeypatch):
    monkeypatch.setattr("chromacell.batch.plan.tasks.ALGORITHM", 0)
    scheduler.scale(1)
    (failure,) = run(images / "a.png", scheduler=scheduler.scheduler_address).failures
    assert "algorithm 0. Install that" in failure.problem
