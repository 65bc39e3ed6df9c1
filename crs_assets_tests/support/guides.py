"""The files that a guide tells its reader to save."""

import re
from pathlib import Path
from random import Random

GUIDES = Path(__file__).parents[2] / "docs/guides"


def save_files_of(page, folder):
    pattern = r"Save (?:it|this) as `(\S+)`:\n\n```\w+\n(.*?)```"
    for name, content in re.findall(pattern, (GUIDES / page).read_text(), re.DOTALL):
        (folder / name).write_text(content)


def write_diary(folder):
    """The data that the guide's dataset reads."""
    random, lines = Random(0), []
    for number in range(60):
        *liked, target = (f"Film {chr(65 + n)} ({1980 + n})" for n in random.sample(range(20), 3))
        lines.append(f"{'train' if number % 4 else 'test'} | {'; '.join(liked)} | {target}\n")
    (folder / "diary.txt").write_text("".join(lines))
