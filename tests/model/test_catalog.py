import pytest

from gptwalk.model.base.errors import NotFoundError, UserError
from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.model.loading import load
from gptwalk.server.hosting.examples import examples_for
from tests.support.toys import toy_model


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def test_the_default_model_is_bundled_and_listed_first():
    first = next(iter(catalog.entries().values()))
    assert (first.name, first.source) == ("shakespeare", "bundled")
    assert catalog.resolve("bigram").source == "bundled"


def test_every_bundled_model_loads_and_reads_its_example():
    bundled = [entry.name for entry in catalog.entries().values() if entry.source == "bundled"]
    for model in (load(name, "cpu") for name in bundled):
        assert model.next_logits(model.encode(examples_for(model)[0].prompt)).isfinite().all()


def test_the_bundled_pair_is_offered_shakespeare_and_the_tuned_one_a_conversation():
    tuned = "shakespeare-moe-chat"
    base, chat = (examples_for(load(name, "cpu")) for name in (catalog.base_of(tuned), tuned))
    assert base[0].prompt.startswith("Good morrow")
    assert base[0].contrast
    assert chat[0].prompt == "<|user|>Where is the king?<|end|><|assistant|>"
    assert catalog.base_of("google/gemma-3-1b-it") == "google/gemma-3-1b"
    assert catalog.base_of("gpt2-medium") is None


@pytest.mark.parametrize(
    ("name", "source"),
    [("poet", "user"), ("pocket", "user"), ("shakespeare", "bundled"), ("gpt2", "hub")],
)
def test_a_users_model_keeps_its_name_unless_that_is_the_default_or_a_download(name, source):
    native.write(toy_model(), catalog.user_models() / name)
    assert catalog.resolve(name).source == source


@pytest.mark.parametrize("spec", ["runs/poet", "runs/poet/", "./runs/poet/model.json"])
def test_a_path_is_served_under_its_folders_name(spec, tmp_path):
    native.write(toy_model(), tmp_path / "runs" / "poet")
    assert catalog.resolve(spec).name == "poet"
    assert load(spec, "cpu").context == 32


def test_an_owner_and_a_name_mean_hugging_face():
    assert catalog.resolve("some/model") == catalog.Entry("some/model", "hub", "some/model")


@pytest.mark.parametrize("spec", ["shakespere", "", "runs/typo", "out/ckpt.pt", "/no/such/folder"])
def test_an_unknown_name_or_a_mistyped_path_lists_the_models(spec, tmp_path):
    (tmp_path / "runs").mkdir()
    with pytest.raises(NotFoundError, match=f"{spec!r}.*shakespeare.*gpt2"):
        catalog.resolve(spec)


def test_a_folder_without_a_model_says_what_it_lacks(tmp_path):
    with pytest.raises(UserError, match=r"holds no model.*model\.json.*config\.json"):
        load(str(tmp_path), "cpu")
