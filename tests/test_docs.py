"""Run the examples of the README and of each page under docs/, as a reader would type them.

A page's `sh`, `python` and `go` blocks run in order, in a directory that holds the demo's output. A block with
`title="NAME"` is written to that file. `<!-- not run: why -->` on the line before a block skips it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(?P<language>\w*)(?: title="(?P<title>[^"]+)")?\n(?P<text>.*?)^```$', re.MULTILINE | re.DOTALL)
SKIP = re.compile(r"^<!-- not run: [^\n]+ -->\n```.*?^```$", re.MULTILINE | re.DOTALL)

MODULE = "github.com/timeloom/timeloom"
GO_PACKAGES = ["bytes", "context", "fmt", "os", MODULE, f"{MODULE}/codec", f"{MODULE}/loader"]


def go_program(body):
    """A Go block is the body of a function that takes a context and returns an error."""
    code = f"func run(ctx context.Context) error {{\n{body}}}\n"
    code += "func main() { if err := run(context.Background()); err != nil { panic(err) } }\n"
    imports = "".join(f'import "{path}"\n' for path in GO_PACKAGES if re.search(rf"\b{Path(path).name}\.", code))
    return f"package main\n{imports}{code}"


def program_of(page):
    """One Python program that does all that the page shows, so that its Python blocks share their names."""
    text, steps = page.read_text(), []
    text = SKIP.sub(lambda skipped: "\n" * skipped[0].count("\n"), text)
    for block in BLOCK.finditer(text):
        if block["title"]:
            steps.append(f"pathlib.Path({block['title']!r}).write_text({block['text']!r})")
        elif block["language"] == "sh":
            steps.append(f"subprocess.run(['bash', '-euxo', 'pipefail', '-c', {block['text']!r}], check=True)")
        elif block["language"] == "go":
            build = f'go -C "{ROOT}" build -o "$PWD/example" "$PWD/example.go" && ./example'
            steps.append(f"pathlib.Path('example.go').write_text({go_program(block['text'])!r})")
            steps.append(f"subprocess.run(['bash', '-c', {build!r}], check=True)")
        elif block["language"] == "python":
            source = "\n" * text.count("\n", 0, block.start("text")) + block["text"]
            steps.append(f"exec(compile({source!r}, {str(page)!r}, 'exec'), globals())")
    return "\n".join(["import pathlib, subprocess", *steps]) if steps else None


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    home = tmp_path_factory.mktemp("docs")
    cli("demo", "-o", "timeloom-demo", cwd=home)
    return home


@pytest.mark.parametrize("page", [page for page in PAGES if program_of(page)], ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, request):
    if "from_pretrained" in page.read_text():
        request.getfixturevalue("hub")
    home = shutil.copytree(demo, tmp_path / "home")
    path = os.pathsep.join([str(ROOT / "build"), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", program_of(page)],
        cwd=home,
        env={**os.environ, "PATH": path, "MPLBACKEND": "Agg"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{done.stdout[-2000:]}\n{done.stderr[-4000:]}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
