import pytest

from crs_assets.errors import InputError
from crs_assets.study.loading import load_study

HOSTED = "{backend: litellm, model: a"
LOCAL = "{backend: transformers, model: a/b"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "s.yaml").write_text(text)
        return load_study(str(tmp_path / "s.yaml"))

    return load


def test_four_lines_add_a_model_and_leave_the_rest(load):
    study = load(f"name: mine\nextends: paper\nmodels:\n  new: {LOCAL}, pools: [none]}}\n")
    paper = load_study("paper")
    assert list(study.models) == [*paper.models, "new"]
    assert (study.pools, study.stability) == (paper.pools, paper.stability)


def test_mappings_merge_and_other_values_replace(load):
    study = load("name: m\nextends: paper\nstability: {temperatures: [1]}")
    assert (study.stability.temperatures, study.stability.trials) == ([1.0], 20)


def test_null_removes_an_entry_and_what_was_inherited_about_it(load):
    study = load("name: m\nextends: paper\nmodels: {gpt-4.1: null, ease: null}")
    assert "gpt-4.1" not in [*study.models, *study.stability_models]
    assert study.significance is None
    study = load("name: m\nextends: demo\npools: {ease-15: null}")
    assert (study.stability, study.models["smollm2-135m"].pools) == (None, [])


@pytest.mark.parametrize(
    ("cause", "removal"),
    [
        ("models: {ease: null}", "pipelines: {talk: null}"),
        ("pools: {top: null}", "pipelines: {listing: null}"),
        ("models: {ease: null}", "significance: null"),
    ],
)
def test_null_may_remove_what_another_change_has_dropped_already(load, tmp_path, cause, removal):
    (tmp_path / "parent.yaml").write_text(
        "name: p\ndataset: {format: redial}\nsignificance: {baseline: ease, pool: none}\n"
        "pools: {none: {}, top: {retriever: popularity, size: 20}}\n"
        "models: {ease: {backend: baseline, model: ease}, b: {backend: baseline, model: ease}}\n"
        "pipelines: {talk: {recommender: ease}, listing: {recommender: top}}\n"
    )
    alone = f"name: m\nextends: parent.yaml\n{cause}\n"
    assert dict(load(alone + removal)) == dict(load(alone))


def test_another_backend_does_not_inherit_the_old_ones_settings(load):
    study = load(f"name: m\nextends: paper\nmodels: {{gpt-4.1: {LOCAL}}}}}")
    assert study.models["gpt-4.1"].model.name == "a/b"


def test_another_retriever_inherits_the_size_if_it_has_one(load):
    pools = "{ease-15: {retriever: catalog}, ease-100: {retriever: popularity}}"
    study = load(f"name: m\nextends: demo\nbudget: null\npools: {pools}")
    assert (study.pools["ease-15"].size, study.pools["ease-100"].size) == (None, 100)


def test_paths_are_relative_to_the_file_that_holds_them(workspace):
    (workspace.folder / "deep").mkdir()
    workspace.write("deep/child.yaml", name="child", extends="../study.yaml")
    study = load_study(str(workspace.folder / "deep/child.yaml"))
    assert study.dataset.catalog.path == workspace.folder / "movies.csv"


def test_keys_that_yaml_would_convert_stay_as_written(load):
    study = load(f"name: m\nextends: demo\nmodels: {{no: {LOCAL}}}, 4.10: {LOCAL}}}}}")
    assert list(study.models)[-2:] == ["no", "4.10"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limt: 3", "limt: unknown key. Did you mean 'limit'?"),
        ("stabilty: null", "stabilty: unknown key. Did you mean 'stability'?"),
        ("models: {ease: {backend: transformers}}", "models.ease.model: this key is required"),
        ("dataset: {format: redial, catalog: ~nobody9/x}", "there is no file"),
        ("limit: 0", "limit: must be greater than or equal to 1"),
        ("limit: yes", "limit: must be a number"),
        ("name: other", "name: this key is given twice"),
        (f"models: {{a: {LOCAL}, max_token: 1}}}}", "Did you mean 'max_tokens'?"),
        (f"models: {{a: {LOCAL}, pools: [non]}}}}", "not among the pools. Did you mean 'none'?"),
        (f"models: {{'a|b': {LOCAL}}}}}", "a key starts with a letter or digit"),
        ("models: {a: {backend: transformer}}", "Did you mean 'transformers'?"),
        ("models: {a: {model: b}}", "models.a: add the key `backend`"),
        ("models: {a: {backend: transformers}}", "models.a.model: this key is required"),
        ("models: {a: {backend: transformers, model: ./no}}", "there is no folder"),
        ("models: {eas: null}", "no such entry to remove. Did you mean 'ease'?"),
        ("pools: {p: {retriever: semantic}}", "pools.p: add `size`"),
        ("pools: {p: {size: 5}}", "`size` has no meaning"),
        ("pools: {p: {retriever: ease, sise: 5}}", "Did you mean 'size'?"),
        ("pools: [a]", "pools: must be a mapping"),
        ("stability: {models: [ease]}", "'ease' has no temperature"),
        ("stability: {temperatures: [1, 1.0]}", "1.0 is listed twice"),
        ("stability: {cases: [-1]}", "stability.cases.0: must be greater than or equal to 0"),
        ("dataset: {format: redial, catalog: no.csv}", "there is no file"),
        ("max_failed: 10", "max_failed: must be less than or equal to 1"),
        (f"models: {{a: {HOSTED}, options: {{temperature: 1}}}}}}", "would overrule the study"),
        (f"models: {{a: {HOSTED}, options: {{fallbacks: [b]}}}}}}", "would overrule the study"),
        (f"models: {{a: {HOSTED}, api_base: 'localhost:80'}}}}", "must be an address such as"),
        (
            "models: {a: {backend: vllm, model: a, api_base: 'http://h', adapter: b}}",
            "is for a server",
        ),
        ("limit: [1", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_cure(load, line, message):
    with pytest.raises(InputError, match=r"s\.yaml:[34]: ") as error:
        load(f"name: mine\nextends: demo\n{line}")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("extends: demo", "s.yaml: name: this key is required"),
        ("name: my-study\nextends: demo", "my_study"),
        ("name: a\nextends: papr", "Did you mean 'paper'"),
        ("name: a\nextends: s.yaml", "in a circle"),
        ("name: &a [*a]", "contains itself"),
    ],
)
def test_a_file_that_is_no_study_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    "setting",
    [
        "api_key: sk-1",
        "api_key_env: sk-1",
        "options: {api_key: sk-1}",
        "api_base: 'http://u:sk-1@h'",
    ],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(load, setting):
    with pytest.raises(InputError) as error:
        load(f"name: m\nextends: demo\nmodels: {{a: {HOSTED}, {setting}}}}}")
    assert "sk-1" not in str(error.value)


def test_paper_live_has_the_papers_eleven_models():
    paper, live = load_study("paper"), load_study("paper_live")
    assert live.stability_models == paper.stability_models
    backends = sorted(live.models[key].backend for key in live.stability_models)
    assert backends == ["litellm"] * 5 + ["vllm"] * 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models: {m: {backend: baseline, model: sasrek}}", "models.m.model.*mean 'sasrec'"),
        ("pools: {p: {retriever: hybird, size: 3}}", "pools.p.retriever.*mean 'hybrid'"),
        ("pools: {p: {retriever: lexical, size: 3, index: exact}}", "`index` has no meaning"),
        ("baselines: {lightgnc: {}}", "baselines.lightgnc.*mean 'lightgcn'"),
        ("baselines: {bpr: {setings: {}}}", "baselines.bpr.setings.*mean 'settings'"),
        ("baselines: {neumf: {settings: {epoch: 1}}}", "settings.epoch.*mean 'epochs'"),
        ("baselines: {neumf: {settings: {learner: 'exit()'}}}", "learner.*a single word"),
        ("baselines: {neumf: {settings: {learner: adamm}}}", "learner.*mean 'adam'"),
        ("baselines: {neumf: {settings: {epochs: 0}}}", "epochs.*at least 1"),
        ("baselines: {bpr: {settings: {epochs: 3}}}", "nothing would be trained"),
        ("baselines: {BPR: {}}", "mean 'bpr'"),
        ("baselines: {bpr: {tune: {search: {epochs: [1]}}}}", "Add `checkpoint: null`"),
        ("baselines: {ease: {tune: {search: {reg: [1]}}}}", "search.reg.*no such setting"),
        ("baselines: {ease: {tune: {search: {regularization: [0]}}}}", "greater than 0"),
        ("baselines: {neumf: {tune: {search: {epochs: {low: 3, high: 1}}}}}", "the smaller"),
        ("models: {f: {backend: fusion, of: [ease, bpx]}}", "models.f.of.*mean 'bpr'"),
        ("models: {f: {backend: fusion, of: [ease, f]}}", "a fusion cannot be a member"),
        (f"models: {{m: {HOSTED}, decoding: likelihood}}}}", "needs `backend: transformers`"),
        ("dataset: {tmdb: {}}", "Add `metadata: null`"),
    ],
)
def test_wrong_retrieval_settings_name_their_key_and_the_cure(load, text, message):
    with pytest.raises(InputError, match=f"s.yaml:3.*{message}"):
        load(f"name: m\nextends: paper\n{text}")


@pytest.mark.parametrize(
    "dataset",
    [
        "{split: null}",
        "{format: movielens-demo}",
        "{split: {interactions: s.yaml}}",
        "{dialogues: s.yaml}",
        "{split: {sequences: null}}",
    ],
)
def test_other_data_inherits_no_checkpoint_and_trains_only_what_it_asks_for(load, dataset):
    study = load(f"name: m\nextends: paper\ndataset: {dataset}\nbaselines: {{bpr: {{}}}}")
    assert study.baseline_names == ["ease", "pop", "random", "itemknn", "bpr"]
    assert study.trainable("bpr").checkpoint is None


def test_paper_live_fits_all_eleven_from_nothing():
    study = load_study("paper_live")
    assert len(study.baseline_names) == 11
    assert not any(study.trainable(name).checkpoint for name in study.baseline_names)


@pytest.mark.parametrize(
    "change",
    ["adapters: {qwen: null}", "pools: {semantic-250: null}", "dataset: {train_dialogues: null}"],
)
def test_a_model_is_not_inherited_without_what_its_adapter_needs(load, change):
    assert load_study("paper_live").adapters_in_use == ["qwen"]
    study = load(f"name: m\nextends: paper_live\n{change}")
    assert "qwen2.5-7b-ft" not in [*study.models, *study.stability_models]


@pytest.mark.parametrize("change", [None, {"backend": "baseline", "model": "pop"}])
def test_a_pipeline_goes_with_its_model(workspace, change):
    models = {"smollm2-135m": change, "fused": None}
    file = workspace.write(name="mine", extends="demo", models=models)
    assert list(load_study(str(workspace.folder / file)).pipelines) == ["template"]


def test_the_demos_first_pipeline_leaves_no_words_to_its_tiny_model():
    first, *others = load_study("demo").pipelines.values()
    assert first.generator == "template" and others
