import json
import shutil
from dataclasses import replace

import pytest

from ratecast_data.errors import BundleError, EngineError
from ratecast_export import export as exporting
from ratecast_export.bundle import FILES, MANIFEST, MODEL, load_bundle, write_bundle
from ratecast_export.torch_engine import load_network
from ratecast_model.checkpoint import Checkpoint
from ratecast_model.recipe import load_recipe


@pytest.fixture
def folder(make_bundle, tmp_path):
    return shutil.copytree(make_bundle().folder, tmp_path / "bundle")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


@pytest.mark.parametrize("name", FILES)
def test_a_changed_byte_is_refused_with_the_files_name(folder, name):
    content = bytearray((folder / name).read_bytes())
    content[len(content) // 2] ^= 1
    (folder / name).write_bytes(content)
    with pytest.raises(BundleError, match=f"{name} does not match its checksum"):
        load_bundle(folder)


@pytest.mark.parametrize("name", [MANIFEST, *FILES])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(BundleError, match=f"{name} is missing"):
        load_bundle(folder)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [('{"format": 2}', "its format is 2"), ("{", "damaged"), ("{}", "format")],
)
def test_a_bad_manifest_is_refused_with_the_reason(folder, manifest, cause):
    (folder / MANIFEST).write_text(manifest)
    with pytest.raises(BundleError, match=cause):
        load_bundle(folder)


def test_unknown_classes_are_refused(folder):
    files = contents(folder)
    model = json.loads(files[MODEL])
    model["classes"]["week"] = ["down", "flat", "up"]
    with pytest.raises(BundleError, match="classes of week"):
        write_bundle(folder, files | {MODEL: json.dumps(model).encode()}, lambda _: None)


def test_a_mismatch_fails_the_export_and_keeps_the_old_bundle(folder, monkeypatch):
    old = load_bundle(folder)
    recipe = replace(load_recipe("compact"), model=old.config)
    checkpoint = Checkpoint(recipe, old.tokenizer, load_network(old), old.calibration.to_json(), {})
    merge = exporting.merged_weights

    def faulty_merge(network):
        return merge(network) | {"fuse_text.weight": network.fuse_text.weight * 1.1}

    monkeypatch.setattr(exporting, "merged_weights", faulty_merge)
    with pytest.raises(EngineError, match="differs from torch"):
        exporting.export(checkpoint, folder)
    assert load_bundle(folder).id == old.id
    assert list(folder.parent.iterdir()) == [folder]


def test_a_new_bundle_replaces_an_old_one(folder, make_bundle):
    other = make_bundle(seed=1)
    assert write_bundle(folder, contents(other.folder), lambda _: None).id == other.id


def test_a_folder_of_other_files_is_never_replaced(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="something other than a bundle"):
        write_bundle(folder, contents(folder), lambda _: None)
    assert (folder / "notes.txt").read_text() == "mine"
