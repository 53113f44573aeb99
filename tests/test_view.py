"""`timeloom view` in headless Chromium. Any console error, dialog or request to another host fails a test."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from urllib.parse import parse_qs, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright
from viewed import MARKUP, write_odd

OFF_THE_NETWORK = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH; Debian's package has it")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFF_THE_NETWORK.split()) as it,
    ):
        yield it.new_page(viewport={"width": 1200, "height": 700})


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "demo"
    cli("demo", "-o", path)
    return path


@contextlib.contextmanager
def served(*args):
    command = [os.environ["TIMELOOM_BINARY"], "view", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", url)
            yield url
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 130
        finally:
            server.kill()


@contextlib.contextmanager
def viewing(page, *args, path=""):
    faults = []
    with served(*args) as url:
        listeners = {
            "console": lambda message: message.type in ("error", "warning") and faults.append(message.text),
            "pageerror": lambda error: faults.append(error.stack),
            "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
            "request": lambda request: request.url.startswith(url) or faults.append(request.url),
        }
        for event, listener in listeners.items():
            page.on(event, listener)
        try:
            page.goto(url + path)
            yield settled(page)
        finally:
            for event, listener in listeners.items():
                page.remove_listener(event, listener)
            page.goto("about:blank")
            assert not faults


def settled(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    return page


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    settled(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def shown_range(page):
    query = parse_qs(urlparse(page.evaluate("location.href")).query)
    return [float(query[name][0]) for name in ("from", "to") if name in query]


def point_at(page, share):
    box = page.locator(".over").first.bounding_box()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + 30)


def drag(page, start, end):
    point_at(page, start)
    page.mouse.down()
    point_at(page, end)
    page.mouse.up()
    settled(page)


def readout(page, row):
    return page.locator(".row").filter(has=page.get_by_text(row, exact=True)).locator("output").first.inner_text()


def line_heights(page, lane, start, end):
    """The heights, from 0 at the bottom to 1, at which a lane has its line between two shares of its width."""
    return (
        page.locator(".lane canvas")
        .nth(lane)
        .evaluate(
            """(canvas, [start, end]) => {
            const over = document.querySelector(".over").getBoundingClientRect();
            const left = over.x - canvas.getBoundingClientRect().x + start * over.width;
            const width = Math.floor((end - start) * over.width), height = canvas.height, rows = new Set();
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(canvas, -Math.round(left), 0);
            const {data} = copy.getImageData(0, 0, width, height);
            for (let i = 0; i < data.length; i += 4) {
                if (data[i + 3] > 120 && data[i + 2] > data[i]) rows.add(Math.floor(i / 4 / width));
            }
            return [...rows].map((row) => 1 - row / height);
        }""",
            [start, end],
        )
    )


def test_an_ecg_by_links_pointer_and_keys(browser, demo):
    with viewing(browser, demo / "ecg", "--recipe", demo / "ecg.yaml") as page:
        expect(page.get_by_role("row", name="aVR")).to_contain_text("250 Hz")
        follow(page, "slow")
        expect(page.locator(".total")).to_have_text("13 records")
        press(page, "/")
        page.keyboard.type("P02")
        expect(page.locator(".total")).to_have_text("1 record")
        press(page, "Enter", "Enter")
        expect(page.locator(".inline")).to_contain_text("ecg004")
        expect(page.locator(".task")).to_contain_text("slow")
        assert page.locator(".lane .name").all_inner_texts()[:4] == ["I", "II", "III", "aVR"]
        expect(page.locator(".lane").first).to_contain_text("millivolt · 250 Hz")
        heights = line_heights(page, 1, 0, 1)
        assert min(heights) < 0.15 and max(heights) > 0.85

        drag(page, 0.2, 0.4)
        assert shown_range(page) == pytest.approx([2, 4], abs=0.02)
        press(page, "+", "ArrowRight")
        assert shown_range(page) == pytest.approx([2.75, 3.75], abs=0.02)
        page.keyboard.down("Shift")
        drag(page, 0.75, 0.25)
        page.keyboard.up("Shift")
        page.reload()
        assert shown_range(settled(page)) == pytest.approx([3.25, 4.25], abs=0.02)
        expect(page.locator(".range")).to_contain_text("from 3.2")
        press(page, "0", "t")
        assert shown_range(page) == []
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")

        press(page, "t", "e")
        counts = page.locator(".counts").get_by_role("row", name="fast").locator(".count")
        assert counts.all_inner_texts() == ["8", "2", "3"]
        counts.nth(2).click()
        expect(page.locator(".total.steps")).to_contain_text("3 examples")
        press(page, "j", "Enter")
        expect(page.locator(".inline strong")).to_have_text("fast")
        expect(page.locator("main")).to_contain_text("float32 (3, 1000)")
        follow(page, "record 9, 0 s to 10 s")
        expect(page.locator(".title .tag")).to_have_text("test")
        page.go_back()
        expect(page.locator("h1")).to_have_text("Examples0")


def test_a_sleep_recording_with_its_stages(browser, cli, shared, tmp_path):
    # The night's hypnogram, over five minutes of its signals at two rates and then one long channel.
    edf = shared / "data" / "edf"
    cli(
        "import", edf / "short_psg.edf", "--events", f"stage={edf / 'SC4001EC-Hypnogram.edf'}", "-o", tmp_path / "short"
    )
    with viewing(browser, tmp_path / "short", path="records/1") as page:
        expect(page.locator(".lane")).to_have_count(7)
        expect(page.locator(".track")).to_contain_text("154 events (153 outside the signals)")
        expect(page.locator(".ticks")).to_contain_text("16:15")
        drag(page, 0.5, 0.6)
        assert shown_range(page) == pytest.approx([150, 180], abs=0.5)
        point_at(page, 0.5)
        assert readout(page, "stage") == "Sleep stage W"
        assert float(readout(page, "Temp rectal")) == pytest.approx(37.2, abs=0.15)

    (tmp_path / "night.csv").write_text(
        "time,eeg\n" + "".join(f"{second},{second % 7}\n" for second in range(0, 80_000, 10))
    )
    options = ("--time", "time", "--date-format", "seconds", "--events", f"stage={edf / 'SC4001EC-Hypnogram.edf'}")
    cli("import", tmp_path / "night.csv", *options, "-o", tmp_path / "night")
    with viewing(browser, tmp_path / "night", path="records/1?from=30600&to=31200") as page:
        stages = []
        for second in (30_615, 30_700, 31_000, 31_155):
            point_at(page, (second - 30_600) / 600)
            stages.append(readout(page, "stage")[-1])
        assert stages == ["W", "1", "2", "3"]


def test_names_that_hold_html_and_every_kind_of_signal(browser, tmp_path):
    with viewing(browser, write_odd(tmp_path / "odd")) as page:

        def markup_is_text():
            return MARKUP in page.locator("main").inner_text() and not page.locator("main img, main script").count()

        expect(page.locator("h1")).to_have_text(MARKUP)
        assert markup_is_text()
        follow(page, MARKUP)  # a class of the field of that name
        expect(page.locator(".total")).to_have_text("1 record")
        assert markup_is_text()
        follow(page, MARKUP)
        assert page.title().startswith(f"Record {MARKUP}") and markup_is_text()
        names = [MARKUP, "uneven", "state", "open", "log", "position[0]", "position[1]", "image", "rank"]
        assert page.locator(".lane .name").all_inner_texts() == names

        assert max(line_heights(page, 0, 0.61, 0.625)) > 0.85, "one step in 200,000 is a spike"
        assert max(line_heights(page, 0, 0.63, 1)) < 0.2
        assert line_heights(page, 0, 0.205, 0.245) == [], "these steps are null"
        assert line_heights(page, 1, 0.31, 0.74) == [], "time has a gap here"
        point_at(page, 0.45)
        assert [readout(page, row) for row in ("uneven", "state", "log")] == ["missing", MARKUP, MARKUP]

        expect(page.locator(".task").first).to_contain_text(f"Why {MARKUP}?")
        follow(page, "+0:13:20 to +0:15:00")
        assert shown_range(page) == [790, 910]
        follow(page, "record 2")
        expect(page.locator(".ticks")).to_contain_text("2000")
        press(page, "n")
        expect(page.locator(".lane")).to_have_count(24)
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".lane")).to_have_count(16)
        page.get_by_label("Filter channels").fill("c3")
        expect(settled(page).locator(".lane")).to_have_count(10)


def test_a_mix_shows_masks_and_horizons(browser, demo):
    recipe = {"mix": [{"dataset": "sensor"}], "univariate": True, "window": {"size": 30, "horizon": 10, "stride": 10}}
    (demo / "mix.yaml").write_text(json.dumps(recipe))
    # Each channel has 429 windows, and the second lacks steps 1,500 to 1,519.
    with viewing(browser, "--recipe", demo / "mix.yaml", path=f"examples/{429 + 149}") as page:
        expect(page.locator(".lane .name")).to_have_text("humidity")
        expect(page.locator(".key:visible")).to_have_text(["mask is false", "future, 10 steps"])
        point_at(page, 0.5)
        assert readout(page, "humidity") == "0 (masked)"
        follow(page, "Timeloom")
        expect(page.locator(".total.steps")).to_have_text("1,716 examples")


def test_the_command_refuses_what_it_cannot_serve(cli, demo):
    assert "DATASET" in cli("view", status=2).stderr
    assert "--port" in cli("view", demo / "ecg", "--port", 70000, status=2).stderr
    assert "absent" in cli("view", demo / "absent", status=1).stderr
    assert "sensor.yaml" in cli("view", demo / "ecg", "--recipe", demo / "sensor.yaml", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("view", demo / "ecg", "--port", taken.getsockname()[1], status=1).stderr
