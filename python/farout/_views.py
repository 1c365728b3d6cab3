"""Results as text, as a notebook's HTML, and as Matplotlib figures."""

from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._extras import import_extra

Table = list[tuple[str, list[Any]]]

NAMED_OUTLIERS = 5
MOST_BARS = 30
LAYOUT_STEPS = 200
LARGEST_SPRING_LAYOUT = 1000  # nodes; each step weighs every pair


def cell(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


def as_text(title: str, table: Table, more: int) -> str:
    columns = [[cell(name), *map(cell, values)] for name, values in table]
    padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    lines = ["  ".join(line) for line in zip(*padded, strict=True)]
    return "\n".join([title, *lines, *([f"and {more:,} more"] if more else [])])


def as_html(title: str, table: Table, more: int, notices: list[str]) -> str:
    def line(tag: str, values: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell(value))}</{tag}>' for value in values)}</tr>"

    names, columns = zip(*table, strict=True)
    body = "".join(line("td", values) for values in zip(*columns, strict=True))
    notes = ([f"and {more:,} more"] if more else []) + notices
    # The classes keep a notebook from typesetting what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p>'
        f"<table><thead>{line('th', names)}</thead><tbody>{body}</tbody></table>"
        f"{''.join(f'<p><small>{escape(note)}</small></p>' for note in notes)}</div>"
    )


def axes(ax: Any, across: str, up: str) -> Any:
    if ax is None:
        ax = import_extra("matplotlib.pyplot").figure(layout="constrained").add_subplot()
    ax.set(xlabel=across, ylabel=up)
    return ax


def plot_ranks(ax: Any, scores: NDArray[np.float64], labels: Any) -> Any:
    ax = axes(ax, "rank", "score")
    ax.plot(np.arange(1, len(scores) + 1), scores, marker=".")
    ax.locator_params(axis="x", integer=True)
    for place, label in enumerate(labels[:NAMED_OUTLIERS]):
        ax.annotate(
            str(label),
            (place + 1, scores[place]),
            (4, 4),
            textcoords="offset points",
            fontsize="small",
            parse_math=False,
        )
    return ax


def plot_histogram(ax: Any, values: NDArray[np.float64], name: str) -> Any:
    ax = axes(ax, name, "rows")
    ax.hist(values[np.isfinite(values)], bins=60, log=True)  # outliers are few
    return ax


def plot_counts(ax: Any, values: NDArray[Any], name: str) -> Any:
    ax = axes(ax, "rows", name)
    labels, counts = np.unique(values.astype(str), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_BARS][::-1]
    ax.barh(range(len(commonest)), counts[commonest])
    ax.set_yticks(range(len(commonest)), labels[commonest], parse_math=False)
    return ax


def plot_clusters(ax: Any, clusters: list[dict[str, Any]]) -> Any:
    ax = axes(ax, "dimensions", "rows")
    sizes = [[len(cluster[key]) for cluster in clusters] for key in ("dims", "rows")]
    ax.scatter(*sizes, alpha=0.5)
    ax.locator_params(integer=True)
    return ax


def spring_layout(count: int, edges: NDArray[np.intp]) -> NDArray[np.complex128]:
    """Nodes repel, links pull, and a weak pull to the centre keeps separate parts in view."""
    turns = np.arange(count)
    places: NDArray[np.complex128] = np.sqrt(turns) * np.exp(2.4j * turns)
    steps = LAYOUT_STEPS if count <= LARGEST_SPRING_LAYOUT else 0
    for stride in np.geomspace(np.sqrt(count + 1), 0.01, steps):
        apart = places[:, np.newaxis] - places
        force = (apart / (apart.real**2 + apart.imag**2 + 1e-6)).sum(axis=1) - 0.05 * places
        links = places[edges[:, 1]] - places[edges[:, 0]]
        np.add.at(force, edges[:, 0], links * abs(links))
        np.add.at(force, edges[:, 1], -links * abs(links))
        places = places + force * stride / np.maximum(abs(force), stride)
    return places


def plot_network(ax: Any, nodes: dict[str, list[int]], links: dict[str, list[str]]) -> Any:
    number = {name: place for place, name in enumerate(nodes)}
    pairs = [(number[name], number[other]) for name in links for other in links[name]]
    edges = np.array(pairs, np.intp).reshape(-1, 2)
    places = spring_layout(len(nodes), edges)
    points = np.column_stack([places.real, places.imag])
    sizes = np.sqrt([len(rows) for rows in nodes.values()])
    ax = axes(ax, "", "")
    lines = import_extra("matplotlib.collections").LineCollection
    ax.add_collection(lines(list(points[edges]), colors="0.7", zorder=1))
    ax.scatter(*points.T, s=10 + 150 * sizes / sizes.max(initial=1), zorder=2)
    ax.set(aspect="equal", xticks=[], yticks=[])
    return ax
