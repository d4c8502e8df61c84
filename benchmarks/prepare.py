"""Time and peak memory of `gradbook prepare` on a large made-up table, or folder of photos.

python benchmarks/prepare.py table --count 1000000
python benchmarks/prepare.py photos --count 100000
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def make_table(folder: Path, rows: int) -> None:
    """20 columns: an identifier, 12 numbers, 5 categories, a date and the label."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    random = np.random.default_rng(0)
    columns = {"id": np.arange(rows)}
    columns |= {f"number_{at}": random.lognormal(3, 0.2 * at + 0.1, rows).round(4) for at in range(12)}
    for size in (3, 10, 50, 1000, 20_000):
        columns[f"one_of_{size}"] = np.char.add("value_", random.integers(size, size=rows).astype(str))
    columns["day"] = np.datetime64("2020-01-01") + random.integers(1500, size=rows)
    columns["label"] = random.choice(["yes", "no"], rows)
    pyarrow.csv.write_csv(pa.table(columns), folder / "table.csv")


def make_photos(folder: Path, count: int) -> None:
    """JPEGs of 200 × 150. A hundred pictures recur, each copy with other bytes after its end."""
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    pictures = []
    for _ in range(100):
        file = io.BytesIO()
        Image.fromarray(random.integers(256, size=(15, 20, 3), dtype=np.uint8)).resize((200, 150)).save(
            file, "JPEG"
        )
        pictures.append(file.getvalue())
    for at in range(count):
        path = folder / f"class_{at % 10}" / f"{at}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pictures[at % 100] + str(at).encode())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["table", "photos"])
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.make:
        {"table": make_table, "photos": make_photos}[arguments.kind](arguments.make, arguments.count)
        return

    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        (project / "raw").mkdir()
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, *sys.argv, "--make", project / "raw"], check=True)
        (project / "params.yaml").write_text("task: classification\ndata: {source: files, path: raw}\n")
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "gradbook", "prepare"], cwd=project)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit("prepare failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        read, written = (
            sum(path.stat().st_size for path in (project / name).rglob("*")) for name in ("raw", "data")
        )
        print(
            f"{arguments.count:,} {arguments.kind}: {seconds:.1f} s, peak {peak / 1e6:,.0f} MB, "
            f"{(usage.ru_utime + usage.ru_stime) / seconds:.1f} of {os.cpu_count()} cores busy, "
            f"{read / 1e6:,.0f} MB read, {written / 1e6:,.0f} MB written"
        )


if __name__ == "__main__":
    main()
