"""Each layout with its real models: it trains them through their own loss, and gives what their own pipelines give."""

import copy
import os

import numpy as np
import pandas as pd
import pytest
import shops
import timeloom as tl
import torch
import transformers

ETT_SPLITS = {"by": "time", "train": [0, 8640], "validation": [8640, 11520], "test": [11520, 14400]}
ORIGIN, HORIZON = "2024-04-09", 7
BACKTEST = {"horizon": HORIZON, "at": [ORIGIN]}


@pytest.fixture(autouse=True)
def _same_initial_weights():
    torch.manual_seed(0)


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """More threads slow these small models down."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def table():
    return shops.table()


@pytest.fixture(scope="module")
def ds(table, tmp_path_factory):
    return tl.import_dataframe(table, tmp_path_factory.mktemp("shops") / "data", series="shop,item", quiet=True)


@pytest.fixture(scope="module")
def series(table):
    """The past and the future of each series."""
    parts = [part for _, part in table.groupby(["shop", "item"])]
    return [(part[part["date"] < ORIGIN], part[part["date"] >= ORIGIN][:HORIZON]) for part in parts]


def ett(shared, folder, *names):
    return tl.import_files([shared / "data" / "csv" / name for name in names], folder / "ett", time="date", quiet=True)


def whole(examples, layout):
    return next(iter(examples.batches(len(examples), layout=layout)))


def check_a_step_lowers_the_loss(model, batch):
    model = copy.deepcopy(model).eval()  # without dropout

    def loss():
        torch.manual_seed(0)
        return model(**batch).loss

    optimizer, before = torch.optim.Adam(model.parameters(), lr=1e-5), loss()
    before.backward()
    optimizer.step()
    assert loss() < before


@pytest.fixture(scope="module")
def bolt(hub):
    from chronos import ChronosBoltPipeline

    return ChronosBoltPipeline.from_pretrained("amazon/chronos-bolt-tiny")


@pytest.mark.parametrize("window", [{"size": "all"}, {"size": 128, "min_size": 1}], ids=str)
@pytest.mark.parametrize("fill", ["zero", "linear"])
def test_chronos_bolt(bolt, ds, series, window, fill):
    batch = whole(ds.examples(channels=["sales"], window=BACKTEST | window, fill=fill), "chronos-bolt")
    expected = bolt.predict([torch.tensor(past["sales"].to_numpy()) for past, _ in series], HORIZON)
    torch.testing.assert_close(bolt.model(**batch).quantile_preds[..., :HORIZON], expected, rtol=1e-4, atol=0)
    check_a_step_lowers_the_loss(bolt.model, batch)


def test_the_published_scores_of_chronos_bolt(bolt, shared, tmp_path):
    data = ett(shared, tmp_path, "ETTh1.csv", "ETTh2.csv")
    ex = data.examples(univariate=True, window={"size": 2048, "horizon": 24, "last": 1})
    predictions = bolt.model(**whole(ex, "chronos-bolt")).quantile_preds[..., :24]
    score = ex.score(predictions, quantiles=bolt.quantiles, season=24)
    assert (score["mase"], score["wql"]) == pytest.approx((0.794831, 0.074862), abs=2e-6)


@pytest.fixture(scope="module")
def ttm(hub):
    from tsfm_public import TinyTimeMixerForPrediction

    return TinyTimeMixerForPrediction.from_pretrained("ibm-granite/granite-timeseries-ttm-r2").eval()


def test_tiny_time_mixer_leaves_missing_steps_out_of_its_loss(ttm, ds):
    ex = ds.examples(channels=["sales"], window={"size": 512, "min_size": 1, "horizon": 96, "last": 1})
    batch, future = whole(ex, "tinytimemixer"), np.stack([example["future_mask"] for example in ex])
    output = ttm(**batch)
    assert not future.all()
    assert output.loss.item() == pytest.approx(ex.score(output.prediction_outputs.swapaxes(1, 2))["mse"], rel=1e-4)
    check_a_step_lowers_the_loss(ttm, batch)


def test_the_published_score_of_tiny_time_mixer(ttm, shared, tmp_path):
    window = {"size": 512, "horizon": 96, "stride": 1}
    ex = ett(shared, tmp_path, "ETTh1.csv").examples(splits=ETT_SPLITS, window=window, normalize="train", split="test")
    with torch.no_grad():
        predictions = torch.cat([ttm(**batch).prediction_outputs for batch in ex.batches(16, layout="patchtst")])
    assert ex.score(predictions.swapaxes(1, 2), scaled=True)["mse"] == pytest.approx(0.362812, abs=2e-6)
    check_a_step_lowers_the_loss(ttm, next(iter(ex.split("train").batches(4, layout="patchtst"))))


@pytest.fixture(scope="module", params=["small", "published"])
def chronos2(request):
    from chronos import Chronos2Pipeline
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

    if request.param == "published":
        if not os.environ.get("TIMELOOM_SOAK"):
            pytest.skip("the weights take 478 MB, so only the soak run loads them")
        request.getfixturevalue("hub")
        return Chronos2Pipeline.from_pretrained("amazon/chronos-2")
    torch.manual_seed(0)
    patches = {"input_patch_size": 16, "input_patch_stride": 16, "output_patch_size": 16, "max_output_patches": 4}
    forecasting = patches | {"context_length": 128, "quantiles": [n / 10 for n in range(1, 10)], "use_reg_token": True}
    config = Chronos2CoreConfig(
        d_model=32, d_kv=8, d_ff=32, num_layers=2, num_heads=4, initializer_factor=1.0, chronos_config=forecasting
    )
    return Chronos2Pipeline(Chronos2Model(config).eval())


@pytest.mark.parametrize(("targets", "known"), [(["sales"], ["price", "event"]), (["sales", "price"], ["event"])])
def test_chronos_2(chronos2, ds, series, targets, known):
    covariates = {"past_only": ["footfall"], "known": known}
    ex = ds.examples(channels=targets, covariates=covariates, window=BACKTEST | {"size": "all"})
    inputs = [
        {
            "target": past[targets].to_numpy().T,
            "past_covariates": {name: np.array(past[name].tolist()) for name in ["footfall", *known]},
            "future_covariates": {name: np.array(future[name].tolist()) for name in known},
        }
        for past, future in series
    ]
    batch = whole(ex, "chronos-2")
    predictions = chronos2.model(**batch).quantile_preds.unflatten(0, (6, -1))[:, : len(targets), :, :HORIZON]
    torch.testing.assert_close(predictions, torch.stack(chronos2.predict(inputs, HORIZON)), rtol=1e-3, atol=1e-4)
    assert batch["future_target"].isnan().all(1).tolist() == ([False] * len(targets) + [True] * (4 - len(targets))) * 6
    check_a_step_lowers_the_loss(chronos2.model, batch)


def forecasting_frame_inputs(series, channels, size):
    """What the preprocessing of TinyTimeMixer's makers gives these models."""
    from tsfm_public import ForecastDFDataset

    frame = pd.concat([part for past, future in series for part in (past[-size:], future)])
    options = {"id_columns": ["shop", "item"], "timestamp_column": "date", "target_columns": channels}
    dataset = ForecastDFDataset(frame, context_length=size, prediction_length=HORIZON, **options)
    return {key: torch.stack([row[key] for row in dataset]) for key in ("past_values", "past_observed_mask")}


@pytest.mark.parametrize(("name", "mask"), [("PatchTST", "past_observed_mask"), ("PatchTSMixer", "observed_mask")])
def test_patch_models(ds, series, name, mask):
    channels, sizes = ["sales", "footfall"], {"context_length": 16, "patch_length": 4, "patch_stride": 4, "d_model": 16}
    config = getattr(transformers, name + "Config")(num_input_channels=2, prediction_length=HORIZON, **sizes)
    model = getattr(transformers, name + "ForPrediction")(config).eval()
    window = {"size": 16, "horizon": HORIZON, "at": ["2024-04-12"]}
    batch = whole(ds.examples(channels=channels, window=window, fill="nan"), name.lower())
    later = [
        (pd.concat([past, future[:3]]), future.assign(date=future["date"] + pd.Timedelta("3D")))
        for past, future in series
    ]
    theirs = forecasting_frame_inputs(later, channels, 16)
    expected = model(theirs["past_values"], **{mask: theirs["past_observed_mask"]}).prediction_outputs
    assert not batch[mask].all()
    torch.testing.assert_close(model(**batch).prediction_outputs, expected)
    check_a_step_lowers_the_loss(model, batch)


@pytest.mark.parametrize(("name", "label"), [("Classification", "item"), ("Regression", "price")])
def test_patchtst_with_labels(ds, name, label):
    reduce = {"reduce": "mean"} if name == "Regression" else {}
    ex = ds.examples(channels=["sales"], window=16, label={"from": label} | reduce)
    config = transformers.PatchTSTConfig(
        context_length=16, patch_length=4, d_model=16, num_targets=len(ex.classes or [0])
    )
    check_a_step_lowers_the_loss(getattr(transformers, "PatchTSTFor" + name)(config), whole(ex, "patchtst"))


def gluonts_inputs(series, size):
    """What the transformation in Hugging Face's guide to these models gives."""
    from gluonts import transform
    from gluonts.time_feature import time_features_from_frequency_str

    entries = []
    for n, (past, future) in enumerate(series):
        both = pd.concat([past, future])
        known = np.vstack([both["price"], pd.get_dummies(both["event"]).T]).astype(np.float32)
        start, target = pd.Period(past["date"].iloc[0], "D"), past["sales"].to_numpy(np.float32)
        entries.append({"start": start, "target": target, "known": known, "shop": np.array([n // 3 + 1])})
    chain = (
        transform.AddObservedValuesIndicator("target", "observed")
        + transform.AddTimeFeatures("start", "target", "time", time_features_from_frequency_str("D"), HORIZON)
        + transform.VstackFeatures("time", ["time", "known"])
        + transform.InstanceSplitter(
            "target", "is_pad", "start", "forecast_start", transform.TestSplitSampler(), size, HORIZON, 0, True,
            ["time", "observed"],
        )
    )  # fmt: skip
    rows = list(chain(entries, is_train=False))
    names = {"past_values": "past_target", "past_observed_mask": "past_observed", "static_categorical_features": "shop"}
    names |= {"past_time_features": "past_time", "future_time_features": "future_time"}
    return {name: torch.tensor(np.stack([row[key] for row in rows])) for name, key in names.items()}


@pytest.mark.parametrize("name", ["TimeSeriesTransformer", "Informer", "Autoformer"])
@pytest.mark.parametrize("channels", [["sales"], ["sales", "footfall"]], ids=len)
def test_transformers(ds, series, name, channels):
    recipe = {"channels": channels, "covariates": {"known": ["price", "event"], "static": ["shop"]}, "calendar": "auto"}
    batch = whole(ds.examples(recipe, window=BACKTEST | {"size": 14 + 7, "min_size": 1}), "transformer")
    sizes = {"context_length": 14, "lags_sequence": [1, 7], "prediction_length": HORIZON, "num_parallel_samples": 3}
    features = {"num_time_features": 3 + 1 + 3, "num_static_categorical_features": 1, "cardinality": [3]}
    config = getattr(transformers, name + "Config")(
        input_size=len(channels), d_model=16, label_length=7, **sizes, **features
    )
    model = getattr(transformers, name + "ForPrediction")(config).eval()
    check_a_step_lowers_the_loss(model, batch)

    def generate(inputs):
        torch.manual_seed(0)
        return model.generate(**inputs).sequences

    ahead = whole(ds.examples(recipe, window={"size": 21, "horizon": HORIZON, "at": "end"}), "transformer")
    assert generate(ahead).isfinite().all()
    if len(channels) == 1:
        torch.testing.assert_close(generate({key: batch[key] for key in ahead}), generate(gluonts_inputs(series, 21)))
