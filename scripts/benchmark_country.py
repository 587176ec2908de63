"""Map a simulated country on two Dask workers, and print its time, memory and serial share.

    python scripts/benchmark_country.py [ITEMS]    # 5,000 by default

It also compares the tiles with a single file of a part, and kills a worker and the client while
they map a tenth. The catalogue and the cluster run on this machine. It needs Linux.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import geopandas
import numpy as np
import psutil
import rasterio
import shapely
from benchmarks.cases import ENVIRONMENT
from rasterio.windows import from_bounds
from simulated_country import Country, write_labels

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def started(*arguments: str, **streams: int) -> Iterator[subprocess.Popen[bytes]]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], env=ENVIRONMENT, **quiet | streams)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def cluster() -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """A new scheduler's address, and its two workers of one thread."""
    file = Path(f"scheduler-{time.time_ns()}.json")
    with ExitStack() as stack:
        line = ("-m", "dask", "scheduler", "--port", "0", "--scheduler-file", str(file))
        stack.enter_context(started(*line, *LOOPBACK))
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        line = ("-m", "dask", "worker", address, "--no-nanny", "--nthreads", "1")
        workers = [stack.enter_context(started(*line, *LOOPBACK)) for _ in range(2)]
        time.sleep(5)  # Both must have joined before the clock starts.
        yield address, workers


def peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(next(iter(re.findall(r"VmHWM:\s*(\d+)", status)), 0)) * 1024 / 1e6


def timed(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak memory of one command."""
    start, peak = time.perf_counter(), 0.0
    with started("-m", "rselm", *arguments, "-q", stderr=2) as client:
        while client.poll() is None:
            peak = max(peak, peak_mb(client.pid))
            time.sleep(0.05)
    if client.returncode:
        sys.exit(f"This failed: rselm {' '.join(arguments)}")
    return time.perf_counter() - start, peak


def tiles_of(name: str) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in Path(f"{name}.tiles").glob("*/*.tif")}


def measure(search: str, items: int) -> None:
    with cluster() as (address, workers):
        line = ("predict", "model.rselm", search, "-o", f"{items}.vrt", "--scheduler", address)
        seconds, client = timed(*line)
        worker = max(peak_mb(process.pid) for process in workers)
        work = sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in workers)
        # With every tile finished, a run does all that the workers cannot share, and little else.
        Path(f"{items}.vrt").unlink()
        serial, _ = timed(*line, "--overwrite")
    share = serial / (serial + work)
    print(
        f"| {items:,} | {len(tiles_of(str(items)))} | {seconds:.0f} | {client:.0f} | {worker:.0f} "
        f"| {work:.0f} | {serial:.1f} | {share:.1%} | {1 / (share + (1 - share) / 100):.0f} |",
        flush=True,
    )


def compare_with_a_part(search: str, whole: str) -> None:
    """The part lies across the border of the zones, and of several tiles."""
    box = shapely.box(750_000, 3_465_000, 825_000, 3_545_000)
    geopandas.GeoSeries([box], crs=32650).to_file("part.gpkg")
    timed("predict", "model.rselm", search, "--mask", "part.gpkg", "--crop", "-o", "part.tif")
    with rasterio.open("part.tif") as part, rasterio.open(whole) as country:
        window = from_bounds(*part.bounds, country.transform).round_offsets().round_lengths()
        inside = np.s_[8:-8, 8:-8]  # At its edge, the part has no neighbours to smooth with.
        alone, tiled = part.read(1)[inside], country.read(1, window=window)[inside]
    print(f"Of {np.count_nonzero(alone):,} pixels of a part, {np.sum(alone != tiled)} differ.")


def kill_and_resume(search: str, whole: str) -> None:
    expected = {path.name: path.read_bytes() for path in tiles_of(whole)}
    with cluster() as (address, workers):
        line = ("predict", "model.rselm", search, "-o", "killed.vrt", "--scheduler", address)
        with started("-m", "rselm", *line) as client:
            for share, process in ((0.2, workers[0]), (0.5, client)):
                while len(tiles_of("killed")) < share * len(expected) and client.poll() is None:
                    time.sleep(0.2)
                process.kill()
    finished = tiles_of("killed")
    with cluster() as (address, _):
        timed(*line[:-1], address)
    after = tiles_of("killed")
    print(
        f"After a worker and the client were killed, {len(finished)} of {len(expected)} tiles were "
        f"finished. The rerun kept {len(finished.items() & after.items())} of them, and "
        f"{sum(path.read_bytes() == expected[path.name] for path in after)} equal the whole run's."
    )


def main(items: int = 5000) -> None:
    script = Path(__file__).with_name("simulated_country.py").absolute()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        started(os.fspath(script), stdout=subprocess.PIPE) as server,
        Country() as country,
    ):
        search = f"{server.stdout.readline().decode().strip()}/search?items="
        labels = str(write_labels(Path("labels.tif"), country, 0, -1))
        timed("train", f"{search}{items}", labels, "--combine", "median", "-o", "model.rselm")
        print(
            "| Items | Tiles | Seconds | Client MB | Worker MB | Workers' CPU seconds "
            "| Serial seconds | Serial share | Speed-up on 100 workers |\n" + "|--:" * 9 + "|"
        )
        for count in (items // 10, items):
            measure(f"{search}{count}", count)
        compare_with_a_part(f"{search}{items}", f"{items}.vrt")
        kill_and_resume(f"{search}{items // 10}", str(items // 10))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
