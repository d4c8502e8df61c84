import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")]

OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")
# The report allows no script, so a page around it does the measuring.
FRAME = """<iframe src="{page}" width="{width}" height="800" onload="
    const page = this.contentDocument, top = id => page.getElementById(id).getBoundingClientRect().top;
    document.querySelector('pre').textContent = JSON.stringify({{
        title: page.title,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        pictures: [...page.images].map(image => image.naturalWidth > 0),
        scripts: page.scripts.length,
        text: page.body.innerText,
        order: ['verdict', 'ladder', 'curves', 'layers', 'errors', 'provenance'].map(top),
        bars: [...page.querySelectorAll('.bar')].map(bar => bar.getBoundingClientRect().width),
    }})"></iframe><pre></pre>"""


def look(study, width, scratch):
    frame = scratch / "frame.html"
    frame.write_text(FRAME.format(page=(study.path / "reports" / "index.html").as_uri(), width=width))
    flags = [
        "--headless",
        "--no-first-run",
        "--allow-file-access-from-files",
        f"--user-data-dir={scratch}/profile",
    ]
    flags += [f"--disable-{feature}" for feature in OFFLINE]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    shown = subprocess.run(
        [CHROMIUM, *flags, "--dump-dom", frame.as_uri()], capture_output=True, text=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", shown.stdout, re.DOTALL)[1]))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_draws_and_runs_nothing(finished, width, tmp_path):
    seen = look(finished, width, tmp_path)
    assert seen["overflow"] == 0
    assert seen["pictures"] == [True] * 3
    assert (seen["title"], seen["scripts"]) == ("gradbook report", 0)
    assert "<script>document.title='run'</script>" in seen["text"]
    assert seen["order"] == sorted(seen["order"])
    rungs = finished.json("reports/evaluation/summary.json")["rungs"]
    assert seen["bars"][3] / seen["bars"][1] == pytest.approx(
        rungs["dev"]["error"] / rungs["train"]["error"], rel=0.02
    )
