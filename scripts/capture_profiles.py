"""Runs Nsight Compute and compute-sanitizer, and writes what chapter 13 quotes of them.

Needs an otherwise idle GPU, and `ncu` and `compute-sanitizer` on the PATH. The results
replace the files in book/captures.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CAPTURES = ROOT / "book/captures"
SPECIMENS = [sys.executable, "-m", "specimens"]

SECTIONS = [
    "SpeedOfLight",
    "MemoryWorkloadAnalysis_Tables",
    "WarpStateStats",
    "Occupancy",
    "SourceCounters",
]
METRICS = [
    "gpu__time_duration.sum",
    "smsp__inst_executed.sum",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "memory_l1_wavefronts_shared",
    "memory_l1_wavefronts_shared_ideal",
]
FROM_SECTIONS = re.compile(
    r"(sm__|lts__|gpu__dram_)throughput\.avg\.pct_of_peak_sustained_elapsed"
    r"|l1tex__throughput\.avg\.pct_of_peak_sustained_active"
    r"|smsp__average_warps_issue_stalled_\w+_per_issue_active\.ratio"
    r"|sm__warps_active\.avg\.pct_of_peak_sustained_active"
)
QUOTED = ("naive", "tiled")  # the steps whose reports are kept as text
SAMPLED = "padded"  # the step whose samples are kept
SOURCE_COLUMNS = re.compile(r"Source|Warp Stall Sampling \(All.*|Instructions Executed")
# A capture's name, then its tool, its fault, and whether torch may pool allocations.
SANITIZED = {
    "memcheck": ("memcheck", "NO_EDGE_CHECK", False),
    "memcheck-pooled": ("memcheck", "NO_EDGE_CHECK", True),
    "racecheck": ("racecheck", "NO_BARRIER", False),
    "initcheck": ("initcheck", "EARLY_RETURN", False),
}


def run(*command: str, check: bool = True, **settings: str) -> str:
    paths = [str(ROOT / "kernels"), str(ROOT / "book"), os.getenv("PYTHONPATH", "")]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **settings}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def write(name: str, text: str) -> None:
    lines = [line.rstrip() for line in text.strip("\n").splitlines()]
    (CAPTURES / name).write_text("\n".join(lines).rstrip() + "\n")
    print(f"book/captures/{name}: {len(lines)} lines")


def details(text: str) -> list[str]:
    """The text of each launch, without the line that names the process and host."""
    return re.split(r"^(?=  \S.*, Context \d+)", text, flags=re.MULTILINE)[1:]


def metrics(text: str) -> list[dict[str, float]]:
    _units, *rows = csv.DictReader(t for t in text.splitlines() if t.startswith('"'))
    return [
        {
            name: float(value.replace(",", "").split()[0])
            for name, value in row.items()
            if name in METRICS or FROM_SECTIONS.fullmatch(name)
        }
        for row in rows
    ]


def instructions(text: str) -> list[str]:
    """For each launch, a table of its SASS with the samples that found a warp there."""
    tables = []
    for launch in re.split(r'^"Kernel Name".*\n', text, flags=re.MULTILINE)[1:]:
        rows = [row for row in csv.reader(launch.splitlines()) if row]
        kept = [i for i, name in enumerate(rows[0]) if SOURCE_COLUMNS.fullmatch(name)]
        tables.append(
            "\n".join("\t".join(" ".join(r[i].split()) for i in kept) for r in rows)
        )
    return tables


def profile() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = str(Path(folder) / "ladder.ncu-rep")
        printed = run(
            *("ncu", "--clock-control", "none", "--kernel-name", "regex:^transpose_"),
            *(f"--section={section}" for section in SECTIONS),
            *("--metrics", ",".join(METRICS), "--export", report),
            *(*SPECIMENS, "ladder"),
        )
        page = ("ncu", "--import", report, "--page")
        texts = run(*page, "details")
        raw = run(*page, "raw", "--csv", "--print-units", "base")
        sass = run(*page, "source", "--csv", "--print-source", "sass")
    facts = json.loads(next(t for t in printed.splitlines() if t.startswith("{")))
    facts["ncu"] = run("ncu", "--version").splitlines()[-1]
    names = list(facts["fingerprints"])
    reports = dict(zip(names, details(texts), strict=True))
    for name in QUOTED:
        write(f"ncu-{name}.txt", reports[name])
    facts["metrics"] = dict(zip(names, metrics(raw), strict=True))
    write("ncu.json", json.dumps(facts, indent=1))
    write(f"ncu-{SAMPLED}.tsv", instructions(sass)[names.index(SAMPLED)])


def sanitize(name: str) -> None:
    tool, fault, pooled = SANITIZED[name]
    printed = run(
        *("compute-sanitizer", "--tool", tool, "--report-api-errors", "no"),
        *("--launch-timeout", "0"),  # or it gives up on a slow `import torch`
        *("--print-limit", "1", "--show-backtrace", "device"),
        *(*SPECIMENS, fault),
        check=False,  # memcheck ends the program at its first error
        **({} if pooled else {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}),
    )
    if "SUMMARY" not in printed:
        sys.exit(f"{tool} did not finish:\n{printed}")
    write(f"{name}.txt", printed)


def main() -> None:
    for tool in ("ncu", "compute-sanitizer"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not on the PATH. It comes with the CUDA toolkit.")
    CAPTURES.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(SANITIZED) + 1) as pool:
        sanitized = pool.map(sanitize, SANITIZED)
        write("faults.txt", run(*SPECIMENS, "all"))
        list(sanitized)
    profile()  # alone, since the others would add to its counts


if __name__ == "__main__":
    main()
