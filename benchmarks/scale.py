"""Generated shards, from files to files: under a memory cap, beside datatrove, and on Dask.

The shards are made in the work folder when first needed, and used again. Linux only.

Usage: python benchmarks/scale.py FOLDER [memory] [datatrove] [dask] --work DIR
       (with articles.parquet, headlines.parquet and wires.parquet; see --help)
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import polars as pl
import psutil
from command import PEAK, TWINSIFT
from generated import planted_path
from timing import header, row

HERE = Path(__file__).parent
CORES = sorted(os.sched_getaffinity(0))[:2]
SPILLING = "1GB"  # The shards that datatrove gets would fit in more.
MEMORY_SECONDS, DISK_SECONDS = 0.05, 0.5  # Between samples.


@dataclass
class Run:
    """Sizes are peaks, in bytes."""

    seconds: float = 0
    all_processes: int = 0
    largest_process: int = 0
    scratch: int = 0
    folders: Counter = field(default_factory=Counter)


def sizes(scratch: Path) -> Counter:
    """Bytes by subfolder of the run's own folder, which is two levels down."""
    found = Counter()
    for folder, _, names in os.walk(scratch):
        subfolder = "".join(Path(folder).relative_to(scratch).parts[2:3]) or "."
        for name in names:
            with suppress(FileNotFoundError):
                found[subfolder] += Path(folder, name).stat().st_size
    return found


def measured(*command: object, scratch: Path) -> Run:
    words, run = [sys.executable, "-c", PEAK, *map(str, command)], Run()
    with tempfile.TemporaryFile("w+") as said:
        began = due = time.perf_counter()
        process = psutil.Popen(words, stdout=said, stderr=said)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                total = sum(each.memory_info().rss for each in process.children(recursive=True))
                run.all_processes = max(run.all_processes, total)
            if (now := time.perf_counter()) >= due:
                found = sizes(scratch)
                run.scratch, run.folders = max(run.scratch, found.total()), run.folders | found
                # With many files, looking at them must still take little from the run.
                due = now + max(DISK_SECONDS, 50 * (time.perf_counter() - now))
            time.sleep(MEMORY_SECONDS)
        run.seconds = time.perf_counter() - began
        said.seek(0)
        output = said.read()
    if process.returncode:
        sys.exit(output)
    run.largest_process = int(output.split()[-1]) * 1024
    return run


def dedupe(shards: Path, out: Path, *more: object) -> Run:
    """Each run has its own scratch folder, so that none resumes from another."""
    out.mkdir()
    outputs = ["-o", f"{out}/kept/", "--table", out / "table.parquet", "--scratch", out / "scratch"]
    return measured(*TWINSIFT, "dedupe", shards, *outputs, *more, scratch=out / "scratch")


def corpus(flags: argparse.Namespace, documents: int, form: str = "parquet") -> Path:
    size = f"{documents / 1e6:g}m" if documents >= 1e6 else f"{documents / 1e3:g}k"
    shards = flags.work / (size if form == "parquet" else f"{size}-{form}")
    if not planted_path(shards).exists():
        given = [flags.folder, shards, "--documents", str(documents), "--format", form]
        command = [sys.executable, HERE / "generated.py", *given]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return shards


@contextmanager
def temporary(flags: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=flags.work) as folder:
        yield Path(folder)


def grouped(shards: Path, table: Path) -> tuple[str, int]:
    """The planted pairs that share a group, and the dropped rows that are no planted copy."""
    planted = pl.read_parquet(planted_path(shards))
    rows = pl.scan_parquet(table).drop_nulls("group").select("id", "group", "keep").collect()
    both = planted.join(rows, left_on="id_a", right_on="id")
    found = both.join(rows, left_on=["id_b", "group"], right_on=["id", "group"])
    others = rows.filter(~pl.col("keep")).join(planted, left_on="id", right_on="id_b", how="anti")
    return f"{len(found):,} of {len(planted):,}", len(others)


def thinned(shards: Path, kept: Path) -> tuple[str, int]:
    """From the kept files: the planted pairs of which one row is left, and the other rows lost."""
    planted, given = pl.read_parquet(planted_path(shards)), pl.scan_ndjson(shards / "*.jsonl")
    ids = pl.scan_ndjson(kept / "*.jsonl").select("id").collect()["id"]
    found = (planted["id_a"].is_in(ids.implode()) ^ planted["id_b"].is_in(ids.implode())).sum()
    others = given.select(pl.len()).collect().item() - len(ids) - found
    return f"{found:,} of {len(planted):,} ({found / len(planted):.2%})", others


def memory(flags: argparse.Namespace) -> None:
    inputs = {size: corpus(flags, size) for size in flags.memory_documents}
    runs, answers = {}, {}
    for size, shards in inputs.items():
        with temporary(flags) as out:
            if not runs:
                dedupe(shards, out / "warm", "--memory", flags.memory)
            runs[size] = dedupe(shards, out / "run", "--memory", flags.memory)
            answers[size] = grouped(shards, out / "run/table.parquet")
    header(f"`--memory {flags.memory}`, documents", *(f"{size:,}" for size in runs))
    for name, figure in {
        "seconds": lambda run, size: run.seconds,
        "microseconds a document": lambda run, size: run.seconds * 1e6 / size,
        "peak of all processes, sampled, MB": lambda run, size: run.all_processes / 1e6,
        "peak of the largest, by the kernel, MB": lambda run, size: run.largest_process / 1e6,
        "peak scratch, bytes a document": lambda run, size: run.scratch / size,
    }.items():
        row(name, *(f"{figure(run, size):,.1f}" for size, run in runs.items()))
    for name in sorted(
        name for name, size in runs[max(runs)].folders.items() if size > 10 * max(runs)
    ):
        row(f"of which `{name}`", *(f"{r.folders[name] / n:,.1f}" for n, r in runs.items()))
    row("planted pairs in one group", *(found for found, _ in answers.values()))
    row("other rows dropped", *(others for _, others in answers.values()))


def datatrove(flags: argparse.Namespace) -> None:
    shards = corpus(flags, flags.datatrove_documents, "jsonl")
    names = "Seconds", "Times the first", "Peak MB", "Planted pairs found", "Other rows dropped"
    header(f"{flags.datatrove_documents:,} documents, JSON Lines", *names)

    def report(name: str, run: Run, kept: Path) -> None:
        times, peak = run.seconds / ours.seconds, run.all_processes / 1e6
        row(name, f"{run.seconds:.1f}", f"{times:.1f}", f"{peak:,.0f}", *thinned(shards, kept))

    with temporary(flags) as out:
        dedupe(shards, out / "warm", "--memory", SPILLING)
        ours = dedupe(shards, out / "capped", "--memory", SPILLING)
        report(f"twinsift `--memory {SPILLING}`", ours, out / "capped/kept")
        report("twinsift", dedupe(shards, out / "free"), out / "free/kept")
        script = [flags.datatrove_python, HERE / "datatrove_script.py", shards]
        for tokenizer, name in {"split": "with `str.split`", "spacy": "as its example"}.items():
            kept, scratch = out / tokenizer / "kept", out / tokenizer / "scratch"
            run = measured(*script, kept, scratch, tokenizer, scratch=scratch)
            report(f"datatrove {name}", run, kept)


@contextmanager
def serving(*command: object, **variables: str) -> Iterator[subprocess.Popen]:
    words = list(map(str, command))
    with subprocess.Popen(words, env=os.environ | variables) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def cluster(workers: int, out: Path, limit: str) -> Iterator[str]:
    """A scheduler's address. Each worker has one thread, and is held to a core of its own."""
    from distributed import Client

    program, file = [sys.executable, "-m", "dask"], out / f"scheduler-{time.time_ns()}.json"
    # Even without a dashboard each process serves HTTP, which must stay on loopback too.
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", file]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "error"}
    with ExitStack() as stack:
        stack.enter_context(serving(*program, "scheduler", "--port", 0, *common, **quiet))
        for core in CORES[:workers]:
            worker = ["taskset", "-c", core, *program, "worker", *common, "--nthreads", 1]
            worker += ["--memory-limit", limit, "--local-directory", out]
            stack.enter_context(serving(*worker, POLARS_MAX_THREADS="1", **quiet))
        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(workers, 60)
        yield json.loads(file.read_text())["address"]


def dask(flags: argparse.Namespace) -> None:
    shards, warm = corpus(flags, flags.dask_documents), corpus(flags, flags.dask_documents // 10)
    names = "Seconds", "Times as fast", "Planted pairs in one group", "Other rows dropped"
    header(f"{flags.dask_documents:,} documents, workers", *names)
    seconds = {1: [], 2: []}
    with temporary(flags) as out:
        for turn, workers in enumerate([*seconds] * flags.dask_runs):
            with cluster(workers, out, flags.memory) as address:
                dedupe(warm, out / f"warm-{turn}", "--dask", address)
                seconds[workers].append(dedupe(shards, out / str(turn), "--dask", address).seconds)
            shutil.rmtree(out / str(turn) / "kept")
        tables = [out / str(turn) / "table.parquet" for turn in range(2)]
        for (workers, times), table in zip(seconds.items(), tables, strict=True):
            speed = median(seconds[1]) / median(times)
            shown = ", ".join(f"{each:.1f}" for each in times)
            row(workers, shown, f"{speed:.2f}", *grouped(shards, table))
        one, two = map(pl.read_parquet, tables)
    if one.schema != two.schema or not one.equals(two):
        sys.exit("The tables differ.")
    print("\nThe tables are equal.")


PARTS = {"memory": memory, "datatrove": datatrove, "dask": dask}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--work", type=Path, required=True, help="for shards, scratch and output")
    parser.add_argument("--memory", default="2GB", help="the cap, and each Dask worker's limit")
    parser.add_argument("--memory-documents", type=int, nargs="+", default=[10**6, 10**7])
    parser.add_argument("--datatrove-documents", type=int, default=200_000)
    parser.add_argument("--datatrove-python", default=os.environ.get("DATATROVE", sys.executable))
    parser.add_argument("--dask-documents", type=int, default=3_000_000)
    parser.add_argument("--dask-runs", type=int, default=3)
    flags = parser.parse_args()
    os.sched_setaffinity(0, CORES)
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    for part in [PARTS[name] for name in flags.parts]:
        part(flags)
