import json

import polars as pl
import pytest


@pytest.fixture
def load(db, dmap, tmp_path):
    """Import incidents in Chicago from the text of a CSV file, and if asked the beats West and East."""
    dmap("configure", "--timezone", "America/Chicago")

    def square(name, west):
        ring = [[west, 41.8], [west + 0.02, 41.8], [west + 0.02, 41.82], [west, 41.82], [west, 41.8]]
        return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    def load_text(text, beats=False):
        if beats:
            features = [square("West", -87.72), square("East", -87.70)]
            (tmp_path / "beats.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
            dmap("import", "areas", tmp_path / "beats.geojson", "--layer", "beats")
        (tmp_path / "incidents.csv").write_text("\n".join(line.strip() for line in text.strip().splitlines()))
        dmap("import", "incidents", tmp_path / "incidents.csv", *([] if "lon" in text else ["--column", "address="]))

    return load_text


@pytest.fixture
def analyze(dmap, tmp_path):
    """Run a study's command. Gives its summary, with each table under its name."""

    def run(*settings, study="aoristic"):
        out = tmp_path / "out"
        dmap("analyze", study, *(f"--set={setting}" for setting in settings), "--out", out)
        summary = json.loads((out / "summary.json").read_text())
        assert all((out / name).stat().st_size for name in summary["files"])
        return summary | {name[:-4]: pl.read_csv(out / name) for name in summary["files"] if name.endswith(".csv")}

    return run


@pytest.fixture
def study(monkeypatch, analyze):
    """`analyze` for the named study, without the second or so that each picture takes to draw."""
    monkeypatch.setattr("dmap.outputs.drawing.png", lambda *_: b"PNG")
    return lambda name, *settings: analyze(*settings, study=name)
