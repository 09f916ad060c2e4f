"""The task options of `evaluate` and `tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def _files(text: str) -> Any:
    return typer.Option(metavar="FILE", help=f"{text} Repeat it for more.")


Similarity = Annotated[
    list[str] | None, _files("Rated word pairs, a name such as men, or all (the ten sets).")
]
Analogy = Annotated[list[str] | None, _files("Analogy questions, or the name google.")]
Categories = Annotated[list[str] | None, _files("Words with their classes, or the name ap or bless.")]
Retrieval = Annotated[list[str] | None, _files("Pairs of a query and a relevant item.")]
Classify = Annotated[list[str] | None, _files("Labelled documents, as CSV or JSON Lines.")]
Entail = Annotated[list[str] | None, _files("Labelled sentence pairs, as CSV or JSON Lines.")]
Unknown = Annotated[
    str, typer.Option(metavar="skip|wrong", help="What an item with an unknown word counts as.")
]
RecallAt = Annotated[int, typer.Option("--k", help="The k of recall@k, for --retrieval.")]

Classifier = Annotated[
    str | None, typer.Option(metavar="logistic|linear|bilstm", help="For --classify. Default: logistic.")
]
Seeds = Annotated[
    int | None, typer.Option(help="Trainings to average, for --classify and --entail. Default: 3.")
]
Schedule = Annotated[
    str | None,
    typer.Option(metavar="early|paper", help="Stop early (the default), or train as the paper does."),
]
Epochs = Annotated[int | None, typer.Option(help="Train for at most this many epochs.")]
Projection = Annotated[
    bool, typer.Option("--projection", help="Learn a projection of the vectors, for --entail.")
]
TextColumn = Annotated[str | None, typer.Option(help="The column of texts; for --entail, two with a comma.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column of labels.")]
Checkpoints = Annotated[Path | None, typer.Option(help="A folder from which a stopped run resumes.")]

_FORWARDED = (
    *("similarity", "analogy", "categories", "retrieval", "classify", "entail", "unknown", "k", "seed"),
    *("classifier", "seeds", "schedule", "epochs", "projection", "text_column", "label_column", "encoding"),
    *("device", "scheduler", "checkpoints", "threads"),
)


def task_arguments(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's parameters that `evaluate` and `tune` take under the same names."""
    return {name: parameters[name] for name in _FORWARDED}
