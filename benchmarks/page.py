"""Run the benchmarks, put their tables into docs/benchmarks.md, and draw its chart.

A table on the page follows a comment that names the job that prints it, as in `<!-- near -->`.

Usage: python benchmarks/page.py DATA WORK [JOB...]   (WORK keeps generated inputs, about 20 GB)
"""

import re
import subprocess
import sys
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

HERE = Path(__file__).parent
PAGE, CHART = HERE.parent / "docs/benchmarks.md", HERE.parent / "docs/benchmarks.svg"
TABLE = r"(?:\|.*\n)+"
JOBS = {
    "near": "near.py {data}/corpora {work}/debian.parquet",
    "cliffs": "cliffs.py {data}/corpora",
    "command": "command.py {data}/corpora",
    "rules": "matrix.py {work}/debian.parquet rules",
    "formats": "matrix.py {work}/debian.parquet formats",
    "commands": "matrix.py {work}/debian.parquet commands",
    "memory": "scale.py {data}/corpora memory --work {work}",
    "datatrove": "scale.py {data}/corpora datatrove --work {work}",
    "dask": "scale.py {data}/corpora dask --work {work}",
    "approximate": "approximate.py {data}/corpora {work}/headlines.npy",
    "vectors": "vectors.py {data}/corpora",
    "embedding": "embedding.py {data}/corpora",
    "quality": "quality.py {data}/pairs",
    "pages": "pages.py {data}/pages",
    "report": "report.py {data}/corpora",
    "stories": "stories.py {data}/stories",
    "stories_speed": "stories_speed.py {data}/corpora",
    "live": "live.py {data}/corpora",
    "service": "service.py {data}/corpora",
    "live_vectors": "live_vectors.py {data}/corpora {work}/live.npy",
    "live_stories": "live_stories.py {data}/stories {work}/embeddings",
}


def with_tables(page: str, job: str, printed: str) -> str:
    tables, places = re.findall(TABLE, printed), rf"(<!-- {job} -->\n){TABLE}"
    if len(tables) != len(re.findall(places, page)):
        sys.exit(f"{job} printed {len(tables)} tables, and the page has another number.")
    fresh = iter(tables)
    return re.sub(places, lambda found: found[1] + next(fresh), page)


def draw(page: str) -> None:
    """Each tool's seconds, from the tables of `near`."""
    tables = re.findall(rf"<!-- near -->\n({TABLE})", page)
    figure = Figure((9, 1.9 * ((len(tables) + 1) // 2)), layout="constrained", facecolor="white")
    for at, table in enumerate(tables, 1):
        names, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
        rows.sort(key=lambda cells: -float(cells[1]))
        axes = figure.add_subplot((len(tables) + 1) // 2, 2, at)
        colours = ["#1a7f64" if cells[0] == "twinsift" else "#b5b9bd" for cells in rows]
        bars = axes.barh([r[0] for r in rows], [float(r[1]) for r in rows], color=colours)
        axes.bar_label(bars, [f"{cells[1]} s" for cells in rows], padding=3)
        axes.set_title(names[0].rpartition(", ")[0], loc="left", fontsize=10, fontweight="bold")
        axes.set_xticks([])
        axes.margins(x=0.18)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "twinsift"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    data, work, *chosen = sys.argv[1:]
    Path(work).mkdir(parents=True, exist_ok=True)
    if not (debian := Path(work, "debian.parquet")).exists():
        subprocess.run([sys.executable, HERE / "debian.py", debian], check=True)
    for job in chosen or JOBS:
        script, *words = (word.format(data=data, work=work) for word in JOBS[job].split())
        command = [sys.executable, HERE / script, *words]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(printed, flush=True)
        PAGE.write_text(with_tables(PAGE.read_text(), job, printed))
    draw(PAGE.read_text())
