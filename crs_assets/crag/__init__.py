"""CRAG (Zhu et al., WWW 2025): a language model with hints from collaborative filtering."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject(("tables",), shorthands={"crag": "shorthand:expand"})
