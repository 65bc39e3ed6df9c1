"""An adapter packed as the paper's is: a compressed tar archive in two pieces."""

import hashlib
import io
import tarfile

ADAPTER_FILES = {"FT/adapter_config.json": b'{"r": 64}', "FT/adapter_model.safetensors": b"weights"}


def split_archive(folder, files):
    """The pieces, and the checksum of the whole."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    whole, pieces = packed.getvalue(), [folder / "part-00", folder / "part-01"]
    pieces[0].write_bytes(whole[:50])
    pieces[1].write_bytes(whole[50:])
    return pieces, hashlib.sha256(whole).hexdigest()
