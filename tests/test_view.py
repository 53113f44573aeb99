"""`timeloom view` in headless Chromium."""

import contextlib
import json
import socket
import threading
import urllib.error
import urllib.request
from urllib.parse import urlparse

import numpy as np
import pytest
import timeloom
from browsing import (
    at,
    chromium,
    drag,
    follow,
    idle,
    line_heights,
    point_at,
    press,
    readout,
    served,
    settled,
    shown_range,
    viewing,
    watched,
)
from playwright.sync_api import expect
from ports import free_ports
from timeloom import Annotation, Axis, Record, Signal
from viewed import BACKTEST, MARKUP, TRIALS, write_odd, write_shops, write_trials


@pytest.fixture(scope="module")
def launched():
    with chromium() as it:
        yield it


@pytest.fixture(scope="module")
def browser(launched):
    return launched.new_page(viewport={"width": 1200, "height": 700})


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "demo"
    cli("demo", "-o", path)
    return path


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return write_odd(tmp_path_factory.mktemp("view") / "odd")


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


def test_names_that_hold_html_and_every_kind_of_signal(browser, odd):
    with viewing(browser, odd) as page:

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
        page.get_by_role("button", name="Next", exact=True).click()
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


def with_recipe(dataset, recipe):
    path = dataset.with_suffix(".yaml")
    path.write_text(json.dumps(recipe))
    return dataset, "--recipe", path


def fact(page, name):
    return page.locator(".inline .facts > div").filter(has=page.get_by_title(name, exact=True)).locator("dd")


def test_an_example_has_its_raw_signal_event_and_labels_of_steps(browser, tmp_path):
    trials = write_trials(tmp_path / "trials")
    stored = timeloom.open(trials).get(Record, 1).signal("Cz").to_numpy()
    given = timeloom.open(trials).examples(**TRIALS)[1]["values"][0]
    with viewing(browser, *with_recipe(trials, TRIALS), path="examples") as page:
        expect(page.get_by_role("cell", name="cue: left")).to_have_count(2)
        page.locator("a.opens").nth(1).click()
        expect(fact(settled(page), "event")).to_have_text("cue: left")
        for step, label, cue in [(20, "rest", ""), (53, "left", "left"), (147, "left", "left"), (153, "rest", "")]:
            point_at(page, step / 200)
            assert [readout(page, name) for name in ("label", "cue", "Cz")] == [label, cue, str(given[step])]
            expect(page.locator(".lane .label > :last-child").first).to_have_text(f"raw {stored[1950 + step]!s}")
        expect(page.locator(".lane").nth(1)).to_contain_text("raw moved by -900")
        expect(page.locator(".lane").nth(2)).not_to_contain_text("raw")

        page.get_by_role("button", name="label").click()  # Its tint would pass for a line.
        # The raw line is twice as high as the filtered one, which fills the lane without it.
        assert line_heights(page, 0, 0, 1, grey=True) and max(line_heights(page, 0, 0, 1)) < 0.8
        page.get_by_role("button", name="raw").click()
        page.reload()
        assert not line_heights(settled(page), 0, 0, 1, grey=True) and max(line_heights(page, 0, 0, 1)) > 0.9

    blended = {"window": TRIALS["window"], "label": "cue", "augment": [{"mixup": 50}]}
    shares = (example["label"] for example in timeloom.open(trials).examples(**blended))
    row, (left, right) = next((row, both) for row, both in enumerate(shares) if both.all())
    with viewing(browser, *with_recipe(trials, blended), path=f"examples/{row}") as page:
        expect(fact(page, "label")).to_have_text(f"left ({left:.3g}), right ({right:.3g})")


def test_a_backtest_has_its_origins_and_covariates_by_role(browser, tmp_path):
    shops = write_shops(tmp_path / "shops")
    with viewing(browser, *with_recipe(shops, BACKTEST), path="examples?split=test") as page:
        origins = page.get_by_role("cell", name="2024-02-")
        assert origins.all_inner_texts() == [f"2024-02-{day} 00:00:00" for day in (14, 18, 22)] * 2
        page.locator("a.opens").nth(2).click()
        expect(fact(settled(page), "forecast origin")).to_contain_text("2024-02-22")
        expect(fact(page, "region (static)")).to_have_text("1: north")
        expect(fact(page, "area (static)")).to_have_text("12.5")
        expect(page.locator(".track")).to_contain_text("3 origins")
        roles = {"sales": "target", "footfall": "past only", "price": "known", "promo": "known", "weekday": "calendar"}
        expect(page.locator(".lane .label")).to_contain_text([name + role for name, role in roles.items()])
        for step, texts in {  # The example starts on day 36.
            8: ["test", "144", "88", "9", "1: plain"],
            9: ["", "NaN (masked)", "90", "9", "1: plain"],
            16: ["test", "152", "", "10", "2: sale"],
        }.items():
            point_at(page, step / 20)
            assert [readout(page, name) for name in ("backtest", "sales", "footfall", "price", "promo")] == texts
        fact(page, "from").get_by_role("link").click()
        expect(settled(page).locator(".track").nth(1)).to_contain_text("6 origins")

    ahead = {key: BACKTEST[key] for key in ("channels", "covariates")} | {
        "window": {"size": "all", "horizon": 4, "at": "end"}
    }
    with viewing(browser, *with_recipe(shops, ahead), path="examples/1") as page:
        expect(fact(page, "forecast origin")).to_contain_text("2024-02-26")
        point_at(page, 58 / 60)
        assert [readout(page, name) for name in ("sales", "price")] == ["0 (masked)", "10"]

    with viewing(browser, *with_recipe(shops, {"examples": "tasks", "channels": ["sales"]}), path="examples/0") as page:
        expect(page.locator(".chart h2")).to_have_text(["Record north", "Record south"])
        follow(page, "record south")
        expect(page.locator("h1")).to_contain_text("south")


def test_an_examples_page_keeps_its_class_and_names_its_split(browser, demo):
    ecg = timeloom.open(demo / "ecg")
    examples = ecg.examples(demo / "ecg.yaml")
    fast = examples.classes.index("fast")
    rows = [(row, example["record"]) for row, example in enumerate(examples) if example["label"] == fast]
    splits = {
        example["record"]: name
        for name in ("train", "validation", "test")
        for example in ecg.examples(demo / "ecg.yaml", split=name)
    }
    with viewing(browser, demo / "ecg", "--recipe", demo / "ecg.yaml", path=f"examples?class={fast}") as page:
        press(page, "j", "Enter")
        expect(page.get_by_role("link", name="Previous")).to_have_count(0)
        for place, key in enumerate("nnp"):
            row, record = rows[place]
            expect(page.locator("h1")).to_have_text(f"Examples{row}")
            expect(page.locator(".title")).to_contain_text(f"{place + 1} of 13 in class fast")
            expect(page.locator(".title .tag")).to_have_text(splits[record])
            press(page, key)
        expect(page.locator("h1")).to_have_text(f"Examples{rows[1][0]}")
        page.locator("h1 a").click()
        expect(page.locator(".total.steps")).to_contain_text("13 examples")


def test_the_command_refuses_what_it_cannot_serve(cli, demo):
    assert "DATASET" in cli("view", status=2).stderr
    assert "--port" in cli("view", demo / "ecg", "--port", 70000, status=2).stderr
    assert "absent" in cli("view", demo / "absent", status=1).stderr
    assert "sensor.yaml" in cli("view", demo / "ecg", "--recipe", demo / "sensor.yaml", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("view", demo / "ecg", "--port", taken.getsockname()[1], status=1).stderr


@contextlib.contextmanager
def tunnel(port):
    """Forward another port of this machine, as `ssh -L` does."""

    def pump(source, target):
        with contextlib.suppress(OSError), target:
            while data := source.recv(1 << 16):
                target.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_only_an_address_with_the_token_shows_data(launched, browser, demo):
    with served(demo / "ecg") as url, watched(browser) as page, launched.new_page() as other:
        root, port = url.partition("?")[0], urlparse(url).port
        with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(root + "api/records")
        refusal.value.close()
        other.goto(root + "records")
        expect(other.get_by_role("alert")).to_contain_text("Open the whole address")
        assert "ecg" not in other.content()

        page.goto(url)
        assert settled(page).context.cookies() == [], "a cookie would reach the servers on other ports"
        page.goto(root + "records/2?from=2&to=4")  # The browser has seen the token, and puts it back.
        copied = settled(page).evaluate("location.href")
        link = page.get_by_role("link", name="Next").evaluate("link => link.href")
        other.goto(copied)
        expect(other.locator(".range")).to_contain_text("2 s from 2")
        with tunnel(port) as near:
            other.goto(link.replace(f"127.0.0.1:{port}", f"localhost:{near}"))
            expect(settled(other).locator("h1")).to_have_text("Records3")


def test_a_tab_does_not_show_a_restarted_servers_data(browser, demo):
    (port,) = free_ports(1)
    with watched(browser, refusals=True) as page:
        with served(demo / "ecg", "--port", port) as old:
            page.goto(at(old, "records/1"))
            settled(page)
            assert page.evaluate("scrollTo(0, 400), scrollY") > 200
            assert line_heights(page, 8, 0, 1)
        page.keyboard.press("+")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        assert line_heights(idle(page), 8, 0, 1) == [], "the summary of the wider view is not drawn as samples"

        with served(demo / "sensor", "--port", port) as new:
            page.get_by_role("button", name="Try again").click()
            expect(page.get_by_role("alert")).to_contain_text("when it last started")
            assert line_heights(idle(page), 0, 0, 1) == []
            page.keyboard.press("r")
            expect(page.locator(".results")).to_contain_text("when it last started")
            page.goto(new)
            settled(page).goto(at(old, "records/1"))
            expect(settled(page).locator("#dataset")).to_contain_text("sensor")


def test_the_crosshair_follows_the_view_and_the_keys(browser, demo):
    co2 = timeloom.open(demo / "sensor").get(Record, 1).signal("co2").to_numpy()
    with viewing(browser, demo / "sensor", path="records/1?from=25200&to=32400") as page:
        point_at(page, 0.25)
        assert float(readout(page, "co2")) == co2[7 * 60 + 30]
        press(page, "ArrowRight", "ArrowRight", "ArrowRight")
        assert float(readout(page, "co2")) == co2[9 * 60] != co2[7 * 60 + 30]
        expect(page.locator(".pointed")).to_contain_text("2024-03-04 0")
        expect(page.locator(".when").nth(2)).to_have_text("2024-03-04 09:00:00")

        page.mouse.move(0, 0)
        assert readout(page, "co2") == ""
        press(page, ".", ".", "Shift+ArrowRight", ",", "+")  # from the middle, at 09:30
        expect(page.locator(".pointed")).to_have_text("2024-03-04 09:31:00")
        assert float(readout(page, "co2")) == co2[9 * 60 + 31]


def test_the_readout_is_the_stored_value_of_the_marked_sample(browser, tmp_path):
    steps = np.arange(100_000)
    signals = {
        "money": (123456826 + steps % 3) / 100,
        "pressure": (1013 + steps % 7 / 100).astype(np.float32),
        "serial": (4_000_000_000 + steps).astype(np.uint32),
        "volts": np.full(len(steps), -4.1325979347243604e-17),
    }
    with timeloom.create(tmp_path / "exact") as writer:
        writer.add_record(Record.of(*(Signal(name, values, Axis.regular(1)) for name, values in signals.items())))
    with viewing(browser, tmp_path / "exact", path="records/1") as page:
        point_at(page, 0.3)  # Each pixel holds over a hundred steps.
        step = int(readout(page, "serial")) - 4_000_000_000
        assert step == pytest.approx(30_000, abs=150)
        assert [readout(page, name) for name in signals] == [str(values[step]) for values in signals.values()]
        assert page.locator("output").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")

        page.goto(page.url + "&to=10")
        over = settled(page).locator(".over").bounding_box()
        for share, step, text in [(0.04, 0, "1234568.26"), (0.06, 1, "1234568.27"), (0.24, 2, "1234568.28")]:
            point_at(page, share)
            assert readout(page, "money") == text
            if step:
                dot, lane = (page.locator(part).first.bounding_box() for part in (".dot", ".holder"))
                assert dot["x"] + dot["width"] / 2 == pytest.approx(over["x"] + over["width"] * step / 10, abs=1)
                height = 1 - (dot["y"] + dot["height"] / 2 - lane["y"]) / lane["height"]
                assert height == pytest.approx([0.07, 0.5, 0.93][step], abs=0.02)


def test_the_overview_has_the_imports_notes_and_counts_gaps_as_missing(browser, cli, shared, tmp_path):
    cli("import", shared / "data" / "csv" / "speed_7578.csv", "-o", tmp_path / "speed")
    intervals = np.diff(timeloom.open(tmp_path / "speed").get(Record, 1).signals[0].times())
    usual = np.median(intervals)
    share = (intervals - usual)[intervals > 1.5 * usual].sum() / intervals.sum()
    with viewing(browser, tmp_path / "speed") as page:
        expect(page.locator(".notes")).to_contain_text("the axis is irregular")
        assert share > 0.5
        expect(page.locator(".missing")).to_have_text(f"{100 * share:.3g}%")
        expect(page.locator(".why")).to_contain_text("of the time is in gaps; 0% of steps are null")
    np.save(tmp_path / "holed.npy", np.where(np.arange(1000) < 600, np.nan, 1.5))
    cli("import", tmp_path / "holed.npy", "-o", tmp_path / "holed")
    with viewing(browser, tmp_path / "holed") as page:
        expect(page.locator(".missing")).to_have_text("60%")


def test_searches_by_field_and_lists_that_keep_their_place(browser, tmp_path):
    with timeloom.create(tmp_path / "people") as writer:
        for i in range(240):
            fields = {f"extra{n}": "x" for n in range(13)}
            fields |= {"sex": ["male", "female"][i % 2], "age": 20 + i % 10, "weight": 70.0 + 100 * (i > 2)}
            fields |= {"code": "0999" if i < 5 else "999"}
            record = Record.of(Signal("v", np.float32([i]), Axis.regular(1)), **fields)
            record.sources[0].annotations.append(Annotation("vendor", "Acme" if i < 7 else "Other"))
            writer.add_record(record)
    with viewing(browser, tmp_path / "people") as page:
        follow(page, "Acme")
        expect(page.locator(".total")).to_have_text("7 records")
        expect(page.locator("mark").first).to_have_text("Acme")
        follow(page, "vendor = Acme ×")
        for search, total, found in [
            ("age=25", 24, "25"),
            ("weight=70", 3, "70.0"),
            ("70", 4, "70.0"),  # with the record of that ID
            ("code=0999", 5, "0999"),
            ("sex=male", 120, "male"),
            ("age>28 female", 24, "female"),
            ("male", 120, "male"),
        ]:
            page.get_by_label("Search records").fill(search)
            expect(page.locator(".total")).to_have_text(f"{total} records")
            expect(page.locator("mark").first).to_have_text(found)
            expect(page.locator("mark").first).to_be_in_viewport()

        follow(page, "Next")
        page.get_by_role("link", name="191", exact=True).scroll_into_view_if_needed()
        scrolled = page.evaluate("scrollY")
        assert scrolled > 500
        for go_back in (page.go_back, page.locator("h1 a").click, lambda: press(page, "r"), page.reload):
            if go_back != page.reload:
                follow(page, "191")
                assert page.evaluate("scrollY") == 0
            go_back()
            expect(page.locator(".results")).to_contain_text("Page 2 of 3")
            expect(settled(page).get_by_label("Search records")).to_have_value("male")
            assert page.evaluate("scrollY") == scrolled


def test_messages_say_what_to_do(browser, tmp_path):
    with timeloom.create(tmp_path / "two", values="zarr") as writer:
        wave = np.sin(np.arange(2000) / 50)
        writer.add_record(
            Record.of(
                Signal("sound", wave, Axis.regular(10)), Signal("broken", wave.astype(np.float32), Axis.regular(10))
            )
        )
    chunks = [path for path in (tmp_path / "two").rglob("*") if path.is_file() and "c" in path.parts[-3:-1]]
    damaged = min(chunks, key=lambda path: path.stat().st_size)
    damaged.write_bytes(damaged.read_bytes()[::-1])
    with served(tmp_path / "two") as url, watched(browser, refusals=True) as page:
        for path, words in {
            "nowhere/1": "There is no page /nowhere/1. The pages are",
            "examples": "with --recipe FILE",
            "examples/3": "with --recipe FILE",
            "records/9": "9",
            "records/1?from=150": f"broken cannot be read. The file {damaged} is damaged",
        }.items():
            page.goto(at(url, path))
            expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("alert")).not_to_contain_text("sha256")
        expect(page.locator(".range")).to_contain_text("50 s from 0:02:30")
        assert line_heights(idle(page), 0, 0, 1) and not line_heights(page, 1, 0, 1)
        page.goto(at(url, "records/1?from=900"))
        expect(page.locator(".notice")).to_contain_text("Give seconds from 0 to 200")


def test_a_slow_answer_is_said_and_can_be_left(browser, demo):
    with viewing(browser, demo / "ecg", path="records/1") as page:
        # A route of Playwright's takes a moment to apply, and could miss the request.
        page.evaluate("""((real) => {
            window.fetch = (url, options) => (url.includes("/traces") ? new Promise(() => {}) : real(url, options));
        })(fetch)""")
        page.keyboard.press("+")
        expect(page.locator(".notice")).to_contain_text("Still reading")
        press(page, "r")
        expect(page.locator(".total")).to_have_text("40 records")


def test_on_a_phone(launched, odd):
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
    with launched.new_page(**phone) as opened, viewing(opened, odd, path="records/1") as page:
        lane = page.locator(".holder").nth(1)
        lane.scroll_into_view_if_needed()
        over, y = page.locator(".over").first.bounding_box(), lane.bounding_box()["y"] + 30
        page.touchscreen.tap(over["x"] + 0.1 * over["width"], y)
        assert float(readout(page, "uneven")) == np.sqrt(20)
        cut = """[...document.querySelectorAll("header *, .label *, .heading *, .values *, .ticks *")].filter((it) => {
            const box = it.getBoundingClientRect();
            return it.scrollWidth > it.clientWidth + 1 && it.clientWidth || box.left < 0 || box.right > innerWidth;
        }).map((it) => it.textContent)"""
        assert page.evaluate(cut) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        session = page.context.new_cdp_session(page)

        def touch(*moments):
            for kind, shares in zip(
                ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"], [*moments, []], strict=True
            ):
                points = [{"x": over["x"] + share * over["width"], "y": y, "id": i} for i, share in enumerate(shares)]
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            return shown_range(settled(page))

        assert touch([0.4, 0.6], [0.3, 0.7], [0.1, 0.9]) == pytest.approx([750, 1250], abs=15)
        assert touch([0.8], [0.6], [0.3]) == pytest.approx([1000, 1500], abs=15)
        assert touch([0.1, 0.9], [0.2, 0.8], [0.3, 0.7]) == pytest.approx([750, 1750], abs=25)
