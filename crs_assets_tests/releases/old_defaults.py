import yaml


def keep_the_old_figures(old):
    """Add the lines that the changelog gives to a kept home's study."""
    study = yaml.safe_load((old.folder / "study.yaml").read_text())
    for name in ("ease", "hybrid", "popularity"):
        study["baselines"][name] = study["baselines"].get(name, {}) | {"hold_out": False}
    lines = {"wording": "plain", "seen_items": "kept", "sample": "first", "ties": "catalog"}
    old.write("study.yaml", **study, **lines)
