"""BM25 leaves the GPU alone."""

import subprocess
import sys


def test_an_installed_jax_is_not_started_and_can_still_be_imported(tmp_path):
    (jax := tmp_path / "jax").mkdir()
    (jax / "__init__.py").write_text("print('JAX has started')")
    (jax / "lax.py").write_text("top_k = max")
    program = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"
        "from crs_assets.text.bm25 import english_stop_words\n"
        "print('the' in english_stop_words()); import jax.lax"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "True\nJAX has started\n"
