import hashlib
import io
import shutil
import tarfile

import pytest

from crs_assets.core.machine import Machine
from crs_assets.errors import InputError
from crs_assets.finetuning.files import CONFIG, FOLDER, WEIGHTS, unpack_adapter
from crs_assets.finetuning.study import PackedAdapter
from crs_assets.llm.language_model import with_adapter
from crs_assets_tests.llm.test_adapter_tokenizer import OWN, PLAIN, tokenizer_with
from crs_assets_tests.support.archives import ADAPTER_FILES, split_archive
from crs_assets_tests.support.building import builder_in, make


def unpack(pieces, checksum):
    return unpack_adapter(PackedAdapter(archive=list(map(str, pieces)), sha256=checksum), pieces)


def test_the_final_adapter_is_taken_and_no_name_becomes_a_path(tmp_path):
    earlier = {name.replace("FT/", "FT/checkpoint-1/"): b"old" for name in ADAPTER_FILES}
    files = unpack(*split_archive(tmp_path, earlier | ADAPTER_FILES | {"../outside": b"x"}))
    assert [files[CONFIG], files[WEIGHTS]] == list(ADAPTER_FILES.values())
    assert not (tmp_path.parent / "outside").exists()


def test_a_tokenizer_is_unpacked_and_nothing_else(tmp_path):
    wanted = {"/chat_template.jinja": b"own", "/additional_chat_templates/tool_use.jinja": b"tools"}
    others = ("FT/checkpoint-1/tokenizer.json", "FT/../vocab.json", "FT/code.py", "merges.txt")
    packed = {f"FT{name}": text for name, text in wanted.items()} | dict.fromkeys(others, b"x")
    files = FOLDER.encode(unpack(*split_archive(tmp_path, ADAPTER_FILES | packed)))
    assert {name: files[name] for name in files.keys() - FOLDER.suffixes} == wanted


def test_an_unpacked_template_is_used_and_a_copy_of_the_models_repeats_no_call(workspace):
    tokenizer_with(PLAIN).save_pretrained(workspace.folder / "model")
    model = {"backend": "transformers", "model": "./model", "adapter": "packed"}
    identities, templates = [], []
    for template in (None, PLAIN, OWN):
        files = ADAPTER_FILES | ({"FT/chat_template.jinja": template.encode()} if template else {})
        pieces, checksum = split_archive(workspace.folder, files)
        adapters = {"packed": {"archive": [piece.name for piece in pieces], "sha256": checksum}}
        builder = builder_in(workspace, workspace.write_live(model, adapters=adapters))
        make(builder, ("adapters", "packed"))
        # As in a new home, and with the card of one archive.
        shutil.rmtree(workspace.home.ledger, ignore_errors=True)
        (workspace.home.adapter(builder.study.name, "packed") / "README.md").write_text("")
        spec = with_adapter(builder.study.models["hosted"], builder.study, workspace.home)
        backend = spec.open(Machine(workspace.home))
        identities.append(backend.identity)
        templates.append(backend.template.tokenizer.chat_template)
    assert templates == [PLAIN, PLAIN, OWN]
    assert identities[0] == identities[1] != identities[2]


def test_pieces_in_the_wrong_order_are_refused(tmp_path):
    pieces, checksum = split_archive(tmp_path, ADAPTER_FILES)
    with pytest.raises(InputError, match="Check their order"):
        unpack(pieces[::-1], checksum)


def test_a_link_is_not_followed_and_other_bytes_are_no_archive(tmp_path):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name in ADAPTER_FILES:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, __file__
            archive.addfile(link)
    for wrong in (content.getvalue(), b"no archive"):
        (tmp_path / "a").write_bytes(wrong)
        with pytest.raises(InputError, match="not a tar archive with a folder that holds"):
            unpack([tmp_path / "a"], hashlib.sha256(wrong).hexdigest())
