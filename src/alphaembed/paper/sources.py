"""Where each table's data is."""

from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError
from ..tasks import benchmarks

Files = Mapping[str, Path | str]

TABLES = ("similarity", "analogies", "purity", "newsgroups", "imdb-linear", "imdb-bilstm", "entailment")

_KINDS = {"similarity": "similarity", "analogies": "analogy", "purity": "categories"}
# Each set as its makers' download, as that unpacked, and as one table.
_LABELLED: dict[str, dict[str, tuple[str, ...]]] = {
    "newsgroups": {"20 Newsgroups": ("20news-bydate.tar.gz", "20news-bydate", "20newsgroups.jsonl*")},
    "imdb": {"IMDB": ("aclImdb_v1.tar.gz", "aclImdb", "imdb.jsonl*")},
    "entailment": {"SNLI": ("snli_1.0.zip", "snli_1.0", "snli.jsonl*"), "SICK": ("SICK.txt", "sick.jsonl*")},
}


def _find(folder: Path | None, *patterns: str) -> Path | None:
    places = [pattern for name in patterns for pattern in (name, f"*/{name}")]
    return next((path for place in places for path in sorted(folder.glob(place))), None) if folder else None


def files_of(table: str, folder: Path | None) -> Files:
    """Each set's file, in `folder` or one level below. Benchmarks of which it has none go by their names."""
    if table in _KINDS:
        names = benchmarks.names_of(_KINDS[table])
        found = {
            name: path for name in names if (path := _find(folder, benchmarks.BENCHMARKS[name].file_name))
        }
        return found or {name: name for name in names}
    sets = _LABELLED[table.partition("-")[0]]
    found = {name: path for name, patterns in sets.items() if (path := _find(folder, *patterns))}
    if not found:
        download = next(iter(sets.values()))[0]
        where = f"Put it in {folder}." if folder else "Give the folder that holds it with --data."
        raise InputError(f"the {table} table needs {download}. {where}")
    return found


def missing_from(table: str, files: Files) -> list[str]:
    """The paper's benchmarks that a table has to do without."""
    return [name for name in benchmarks.names_of(_KINDS.get(table, "")) if name not in files]
