"""Drives `timeloom view` in headless Chromium. Any console error, dialog or request to another host fails a test."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from urllib.parse import parse_qs, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

OFF_THE_NETWORK = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH; Debian's package has it")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFF_THE_NETWORK.split()) as it,
    ):
        yield it


@contextlib.contextmanager
def served(*args):
    """Yield the printed address."""
    command = [os.environ["TIMELOOM_BINARY"], "view", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=\w{26}", url)
            yield url
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 130
        finally:
            server.kill()


def at(url, path):
    """The address of another page, with the token of a printed one."""
    root, _, query = url.partition("?")
    return f"{root}{path}{'&' if '?' in path else '?'}{query}"


@contextlib.contextmanager
def watched(page, *, refusals=False):
    """With `refusals`, the browser's own lines about requests that failed are expected."""
    faults = []

    def logged(message):
        if message.type in ("error", "warning") and not (refusals and "Failed to load resource" in message.text):
            faults.append(message.text)

    listeners = {
        "console": logged,
        "pageerror": lambda error: faults.append(error.stack),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: (
            urlparse(request.url).hostname in ("127.0.0.1", "localhost") or faults.append(request.url)
        ),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        yield page
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        page.goto("about:blank")
        assert not faults


@contextlib.contextmanager
def viewing(page, *args, path=""):
    with served(*args) as url, watched(page):
        page.goto(at(url, path))
        yield settled(page)


def idle(page):
    """Wait until the page has handled all input and got its answers.

    Chromium may hold a move or a touch back until the next frame. Playwright's `wait_for_function` is of no use
    here, since the page's security policy refuses every try after its first.
    """
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return page


def settled(page):
    expect(idle(page).get_by_role("alert")).to_have_count(0)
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
    rows = idle(page).locator(".row")
    return rows.filter(has=page.get_by_text(row, exact=True)).locator("output").first.inner_text()


def line_heights(page, lane, start, end, *, grey=False):
    """The heights, from 0 at the bottom to 1, at which a lane has its line between two shares of its width.

    With `grey` they are those of the raw signal.
    """
    return (
        page.locator(".lane canvas")
        .nth(lane)
        .evaluate(
            """(canvas, [start, end, grey]) => {
            const over = document.querySelector(".over").getBoundingClientRect();
            const left = over.x - canvas.getBoundingClientRect().x + start * over.width;
            const width = Math.floor((end - start) * over.width), height = canvas.height, rows = new Set();
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(canvas, -Math.round(left), 0);
            const {data} = copy.getImageData(0, 0, width, height);
            for (let i = 0; i < data.length; i += 4) {
                const isLine = grey ? data[i] > data[i + 2] : data[i + 2] > data[i];
                if (data[i + 3] > 120 && isLine) rows.add(Math.floor(i / 4 / width));
            }
            return [...rows].map((row) => 1 - row / height);
        }""",
            [start, end, grey],
        )
    )
