"""Writes triples from a list or a DataFrame as the files of a graph, which the engine then reads like any others."""

import csv
import hashlib
import io
import numbers
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rollick._errors import InputError, suggest, write_failure

SPLITS = ("train", "valid", "test")

# A path or "demo"; triples, which are all training facts; or a dict of triples by split.
GraphLike = Any


def is_path(graph: GraphLike) -> bool:
    return isinstance(graph, str | os.PathLike)


def name_of(value: Any, place: str) -> str:
    """A table with a missing value often turns whole numbers into floats, so a float is no name."""
    if not isinstance(value, str | numbers.Integral) or not str(value).strip() or {"\n", "\r"} & set(str(value)):
        raise InputError(f"{place} has {value!r:.60}, but a name is a whole number or one line of text")
    return str(value)


def table_text(triples: Any, split: str) -> str:
    if hasattr(triples, "columns") and hasattr(triples, "to_numpy"):  # A DataFrame of pandas or Polars.
        header = list(triples.columns)
        rows: Iterable[Any] = zip(*(triples[column].to_list() for column in header), strict=True)
    elif isinstance(triples, Iterable) and not isinstance(triples, str | bytes | Mapping):
        header, rows = [0, 1, 2], triples
    else:
        raise InputError(f"the {split} facts are a list of triples or a DataFrame, but got {triples!r:.60}")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    is_named = header != [0, 1, 2]
    writer.writerow(header if is_named else ["head", "relation", "tail"])
    for index, row in enumerate(rows):
        place = f"row {index} of the {split} facts"
        cells = [] if isinstance(row, str | bytes | Mapping | set) or not isinstance(row, Iterable) else list(row)
        if len(cells) != len(header):
            raise InputError(f"{place} is {row!r:.60}, but a triple is (head, relation, tail)")
        if len(cells) == 3:
            writer.writerow(name_of(cell, place) for cell in cells)
        else:  # The engine decides which columns are names, and refuses an empty one.
            writer.writerow("" if cell is None or str(cell) in ("nan", "<NA>") else cell for cell in cells)
    return text.getvalue()


def split_texts(graph: GraphLike) -> dict[str, str]:
    splits = dict(graph) if isinstance(graph, Mapping) else {"train": graph}
    for split in splits.keys() - set(SPLITS):
        raise InputError(f"a graph has no split {split!r}; {suggest(str(split), SPLITS)}")
    if "train" not in splits:
        raise InputError("a dict of triples needs the key 'train'")
    return {split: table_text(splits[split], split) for split in SPLITS if split in splits}


def write_splits(texts: Mapping[str, str], folder: Path) -> None:
    for split, text in texts.items():
        (folder / f"{split}.txt").write_text(text, encoding="utf-8")


@contextmanager
def as_files(graph: GraphLike) -> Iterator[Any]:
    """A path to the graph for as long as it takes to read it."""
    if is_path(graph):
        yield graph
        return
    with tempfile.TemporaryDirectory(prefix="triples-") as folder:
        write_splits(split_texts(graph), Path(folder))
        yield Path(folder)


def kept_in(parent: Path, graph: GraphLike) -> Path:
    """A folder of the graph that lasts, so that a run can be resumed. Its name follows from the triples."""
    texts = split_texts(graph)
    folder = parent / f"graph-{hashlib.sha256(repr(texts).encode()).hexdigest()[:12]}"
    if not folder.exists():
        try:
            parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=parent) as temporary:
                (whole := Path(temporary, "graph")).mkdir()
                write_splits(texts, whole)
                whole.rename(folder)
        except OSError as error:
            raise write_failure(folder, error) from error
    return folder
