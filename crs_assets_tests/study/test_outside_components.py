"""Components from a user's module, and from a package that is really installed."""

import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from crs_assets.conversation.pipeline.saved import read_manifest
from crs_assets.core.needs import Ref
from crs_assets.definitions import definitions_of
from crs_assets.errors import CrsError, InputError
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.guides import GUIDES, save_files_of, write_diary
from crs_assets_tests.support.shop import POP, study_of

WORDS = {"backend": "baseline", "model": "words:Words"}
FIRST_HIT = "def first_hit(ranked, targets, catalog):\n    return float(ranked[0] in targets)\n"


@pytest.fixture
def mine(shop):
    save_files_of("extending.md", shop.folder)
    write_diary(shop.folder)
    return shop


def append(path, text):
    path.write_text(path.read_text() + text)


def test_an_edit_makes_results_stale_unless_a_version_is_declared(mine):
    pools = {"facts": {"retriever": "facts:SharedFacts", "size": 5}}
    study_of(mine, pools=pools, models={"words": WORDS})
    build(mine, "responses")
    assert build(mine, "responses") == {}
    append(mine.folder / "facts.py", "# An edit.\n")
    assert build(mine, "responses").keys() == {"pools"}
    append(mine.folder / "words.py", "# An edit.\n")
    assert "baselines" in build(mine, "responses")
    mine.edit("    penalty:", '    version = "1"\n    penalty:', "words.py")
    build(mine, "responses")
    append(mine.folder / "words.py", "# Another.\n")
    assert build(mine, "responses") == {}
    mine.edit('version = "1"', 'version = "2"', "words.py")
    assert "baselines" in build(mine, "responses")


def test_a_declared_version_does_not_hide_that_of_a_built_in_base(mine, monkeypatch):
    (mine.folder / "own.py").write_text(
        "from crs_assets.components import Kbrd\nclass Own(Kbrd):\n    version = 7\n"
    )
    study_of(mine, models={"own": WORDS | {"model": "own:Own"}})
    before = builder_in(mine).study.trainable("own:Own").version
    monkeypatch.setattr("crs_assets.components.Kbrd.version", "next")
    assert builder_in(mine).study.trainable("own:Own").version != before


def test_a_loaded_study_keeps_the_version_of_the_code_that_it_has_loaded(mine):
    study_of(mine, models={"words": WORDS})
    study = builder_in(mine).study
    before = study.trainable("words:Words").version
    append(mine.folder / "words.py", "# An edit during a run.\n")
    assert study.trainable("words:Words").version == before
    assert builder_in(mine).study.trainable("words:Words").version != before


def test_a_key_without_a_default_is_asked_for(mine):
    mine.edit("penalty: Positive = 1.0", "penalty: Positive", "words.py")
    study_of(mine, models={"words": WORDS})
    with pytest.raises(InputError, match=r"penalty: field required\. Give it a default, or set it"):
        builder_in(mine)
    study_of(mine, models={"words": WORDS}, baselines={"words:Words": {"penalty": 3}})
    assert builder_in(mine).study.trainable("words:Words").penalty == 3


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("return Fitted(", "return dict(", "fit returned dict. Return `Fitted"),
        ("self.weights, np.float32)", "self.weights).tolist()", "scores returned list. Return a"),
    ],
)
def test_a_return_value_of_the_wrong_type_is_explained(mine, right, wrong, message):
    mine.edit(right, wrong, "words.py")
    study_of(mine, models={"words": WORDS})
    with pytest.raises(CrsError, match=message):
        build(mine, "responses")


def test_an_edited_dataset_is_read_again(mine):
    study_of(mine, dataset={"format": "diary:Diary", "path": "diary.txt"}, models={"pop": POP})
    build(mine, "cases")
    mine.edit("I loved", "I adored", "diary.py")
    build(mine, "cases")
    assert "I adored Film" in builder_in(mine).get(Ref("cases"))["messages"][0][0]["content"]


def test_a_saved_pipeline_holds_the_modules_and_runs_none_unless_trusted(mine, tmp_path):
    study_of(
        mine,
        pools={"facts": {"retriever": "facts:SharedFacts", "size": 5}},
        models={"words": WORDS | {"settings": {"penalty": 2}}},
        pipelines={"talk": {"recommender": "words", "pool": "facts"}},
    )
    build(mine, "pipelines")
    saved = shutil.copytree(mine.home.models / "shop/pipelines/talk", tmp_path / "moved")
    for name in ("words.py", "facts.py"):
        (mine.folder / name).unlink()
        append(saved / name, f"open({str(tmp_path / 'imported')!r}, 'w').close()\n")
    with pytest.raises(InputError, match="runs code of its own"):
        read_manifest(saved, is_trusted=False)
    assert not (tmp_path / "imported").exists()
    assert load_pipeline(saved).recommend("I want horror, like Horror Story 1")


def test_a_study_reaches_a_process_that_has_not_imported_its_modules(mine):
    study_of(mine, models={"words": WORDS | {"settings": {"penalty": 2}}})
    *_, spec = (study := builder_in(mine).study).baselines.values()
    code = "import pickle, sys; *_, s = pickle.load(sys.stdin.buffer).baselines.values()"
    code += "; print(s.penalty, s.version, s.weights_name)"
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(study), capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == f"2.0 {spec.version} words:Words.penalty2"


def test_the_uis_job_trains_it_as_a_partition(mine, monkeypatch):
    study_of(mine, models={"words": WORDS})
    monkeypatch.setenv("CRS_HOME", str(mine.home.root))
    job = definitions_of(str(mine.folder / "study.yaml")).resolve_job_def("train")
    assert job.execute_in_process(partition_key="words:Words").success
    assert "baselines" not in build(mine, "responses")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("words:Word", "has no class 'Word'. Did you mean 'Words'"),
        ("wordz:Words", "no module 'wordz'"),
        ("facts:SharedFacts", "must be a subclass of Trainable"),
        ("my_model:BagOfWords", "For a plain class"),
        ("words:Trainable", "needs a method `fit`"),
    ],
)
def test_what_is_no_such_component_is_refused_at_its_key(mine, name, message):
    study_of(mine, models={"words": WORDS | {"model": name}})
    with pytest.raises(InputError, match=rf"study\.yaml:\d+: models\.words\.model: .*{message}"):
        builder_in(mine)


def install(name, version, modules, entry_points, target):
    """Installs a wheel of these modules with pip."""
    wheel, info = (
        target.parent / f"{name}-{version}-py3-none-any.whl",
        f"{name}-{version}.dist-info",
    )
    with zipfile.ZipFile(wheel, "w") as archive:
        for path in modules:
            archive.write(path, path.name)
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/entry_points.txt", entry_points)
        archive.writestr(f"{info}/RECORD", "")
    for earlier in target.glob(f"{name}-*.dist-info"):
        shutil.rmtree(earlier)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-compile", "--upgrade"]
    subprocess.run([*pip, "--target", target, wheel], check=True, capture_output=True)


@pytest.fixture
def release(shop, tmp_path, monkeypatch):
    """Installs the guide's package, in a release of the given number."""
    (source := tmp_path / "source").mkdir()
    save_files_of("extending.md", source)
    (source / "my_metrics.py").write_text(FIRST_HIT)
    write_diary(shop.folder)
    (toml,) = re.findall(r"```toml\n(.*?)```", (GUIDES / "extending.md").read_text(), re.DOTALL)
    points = toml.replace("project.entry-points.", "").replace('"', "")
    monkeypatch.setattr(sys, "path", [str(target := tmp_path / "site-packages"), *sys.path])
    modules = [source / f"{name}.py" for name in ("facts", "words", "diary", "my_metrics")]
    for module in modules:  # An earlier test's study may have had a module of the same name.
        monkeypatch.delitem(sys.modules, module.stem, raising=False)
    return lambda version: install("tiny", version, modules, points, target)


@pytest.mark.system
def test_a_package_adds_all_four_kinds_and_a_new_release_makes_them_stale(shop, release):
    release("1.0")
    study_of(
        shop,
        dataset={"format": "diary", "path": "diary.txt"},
        baselines={"words": {"tune": {"search": {"penalty": [1, 2]}}}},
        pools={key: {"retriever": key, "size": 5} for key in ("shared-facts", "words")},
        models={"words": WORDS | {"model": "words"}},
        metrics=["first_hit"],
        pipelines={"talk": {"recommender": "words", "pool": "shared-facts"}},
    )
    build(shop, "leaderboard,pipelines")
    assert builder_in(shop).get(Ref("scores", ("words", "words")))["first_hit"].count()
    assert not list((saved := shop.home.models / "shop/pipelines/talk").glob("*.py"))
    assert load_pipeline(saved).recommend("I loved Film A (1980)")
    assert build(shop, "leaderboard") == {}
    release("1.1")
    assert build(shop, "leaderboard").keys() >= {"dialogues", "baselines", "pools", "scores"}


@pytest.mark.system
def test_a_broken_or_clashing_entry_point_breaks_only_studies_that_name_it(shop, release, tmp_path):
    release("1.0")
    (broken := tmp_path / "broken.py").write_text("import a_library_that_is_missing\n")
    points = "[crs_assets.trainables]\nwords = broken:A\nease = broken:B\nbad = broken:C\n"
    install(
        "other", "2", [broken], points + "gone = gone:D\nodd = broken\n", tmp_path / "site-packages"
    )
    for name, message in {
        "words": "'words' is a name in other 2 and in tiny 1.0.* or words:Words",
        "ease": "'ease' is a name in crs-assets and in other 2",
        "bad": r"broken:C cannot be imported.*broken\.py:1: ModuleNotFoundError",
        "gone": "the entry point 'gone' of other 2 names the module gone, which is missing",
        "odd": "not of the form module:Name",
        "baad": "Did you mean 'bad'",
    }.items():
        study_of(shop, models={"mine": WORDS | {"model": name}})
        with pytest.raises(InputError, match=f"models.mine.model: .*{message}"):
            builder_in(shop)
    pools = {"facts": {"retriever": "shared-facts", "size": 5}}
    study_of(shop, pools=pools, models={"pop": POP, "words": WORDS})
    assert build(shop, "responses")["responses"] == 2
