"""One page on a table."""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Sequence
from ctypes import byref, c_int, c_void_p, cast, create_string_buffer
from html import escape
from typing import Any

from sparsum._anndata import is_anndata
from sparsum._call import Call, check, path_of, refuse_overwriting
from sparsum._errors import InputError
from sparsum._graphs import is_graph
from sparsum._groups import label_each, labels_in
from sparsum._ids import Texts, text_of
from sparsum._native import TABLES, SectionCallback, Text
from sparsum._options import options_struct, takes
from sparsum._reading import conditions_in, joined
from sparsum._results import collect
from sparsum._tables import Table, names_files, opened, sort_options


class Page:
    """What `explore` makes. A notebook shows it."""

    def __init__(
        self, html: str, sections: dict[str, float], failures: dict[str, str], sources: Sequence[bytes]
    ) -> None:
        self.html = html
        self.sections = sections  # the seconds of each
        self.failures = failures  # the reason of each that failed
        self._sources = sources

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as one HTML file."""
        for source in self._sources:
            refuse_overwriting(path_of(path), source)
        content = create_string_buffer(self.html.encode())
        check("write_file", path_of(path), Text(cast(content, c_void_p), len(content) - 1))

    def _repr_html_(self) -> str:
        return (
            '<iframe title="sparsum" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 800px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<sparsum.Page of {', '.join(self.sections)}; save(path) writes it>"


def as_arguments(paths: Sequence[Any], reading: dict[str, Any]) -> str:
    """The files and the options that read them, as the command takes them."""
    words = [os.fsdecode(path) for path in paths]
    for name, value in reading.items():
        flag = "--" + name.replace("_", "-")
        if name == "where":
            words += [word for each in conditions_in(value) for word in (flag, os.fsdecode(each))]
        elif value is True or (value is False and name == "header"):
            words.append(flag if value else "--no-header")
        elif value is not None and value is not False:
            words += [flag, joined(value) if isinstance(value, list | tuple) else str(value)]
    return shlex.join(words)


def kind_of(call: Call, table: Table, data: Any, options: dict[str, Any]) -> str | None:
    """Where the object says more than its table does."""
    if is_graph(data):
        return "graph"
    if is_anndata(data):
        return "counts"
    if isinstance(data, list) and options.get("format") == "table" and not names_files(data):
        call.run("table_kind", call.context, table._handle, byref(kind := c_int()))
        return "events" if kind.value == TABLES["explore"]["kind"].words["counts"] else None
    return "baskets" if options.get("format") in ("baskets", "categories") else None


@takes("explore")
def explore(
    data: Any, *, labels: Any = None, names: str | os.PathLike[str] | None = None, **options: Any
) -> Page:
    """A page with the results of the methods that suit the data. `labels` are known groups of the rows, as
    for `cluster`, and `names` is a file with the names of the columns. A section that fails gives a
    warning, and has the reason in its place."""
    sections: dict[str, float] = {}
    failures: dict[str, str] = {}

    def note(_: object, section: Any) -> None:
        own = section.contents
        sections[own.name.decode()] = own.seconds
        if own.failure:
            failures[own.name.decode()] = own.failure.decode(errors="replace")

    callback = SectionCallback(note)
    fields: dict[str, Any] = {"on_section": cast(callback, c_void_p), "names": names and path_of(names)}
    if names_files(data):
        paths = data if isinstance(data, list) else [data]
        fields["source"] = os.fsencode(
            as_arguments(paths, sort_options(options, "explore")[1] | {"seed": options.get("seed")})
        )
    labels = labels_in(data, labels, int(bool(options.get("transpose"))))
    with opened(data, options, "explore", starts_gpu=True) as (call, table):
        if table._normalised:
            raise InputError(table._normalised)
        if isinstance(labels, str | os.PathLike):
            fields["labels"] = path_of(labels)
        elif labels is not None:
            texts = Texts([b"" if own is None else text_of(own) for own in label_each(labels, table._ids[0])])
            fields["row_labels"] = texts.address
        kind = options.get("kind") or kind_of(call, table, data, options)
        chosen = options_struct("explore", options | {"kind": kind}, **fields)
        html = collect(call, "explore", table._handle, byref(chosen))["html"][0]
    for name, reason in failures.items():
        warnings.warn(f"the section {name} failed: {reason}", RuntimeWarning, stacklevel=2)
    sources = [*table._sources, *filter(None, (fields["names"], fields.get("labels")))]
    return Page(html, sections, failures, sources)
