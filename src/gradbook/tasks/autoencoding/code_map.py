"""The report's map of the codes, and their clusters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score, silhouette_score
from threadpoolctl import threadpool_limits

from gradbook.features.schema import Target
from gradbook.tasks.panels import Panel, Picture, Plot, Table

MOST_COLOURS = 10
FEWEST_ROWS = 6
PLAINLY_APART = 0.5  # a silhouette
TYPICAL = 5  # examples shown of each cluster


def code_panel(
    codes: np.ndarray, origins: np.ndarray, labels: np.ndarray | None, images: np.ndarray | None
) -> Panel:
    """Each array has a row per example."""
    if (distinct := len(np.unique(codes, axis=0))) < FEWEST_ROWS:
        return Panel("The codes", f"There are only {distinct} different codes, which are too few to map.")
    with threadpool_limits(1):  # for the same bytes on any number of cores
        points, how = _flattened(codes)
        clusters, silhouette = cluster(codes)
    names = np.char.add("cluster ", (clusters + 1).astype(str))
    text = (
        f"{len(codes):,} examples, dev's first, {how}. k-means finds {clusters.max() + 1} clusters in "
        f"the codes, with a silhouette of {silhouette:.2f}. Below 0.25, clusters are slices of one cloud."
    )
    plots = [_plot("By cluster", points, names, clusters)]
    if labels is not None:
        plots.append(_plot("By label", points, labels, labels))
        text += (
            " Neither saw the labels. The clusters agree with those to an adjusted Rand index of "
            f"{adjusted_rand_score(labels, clusters):.2f}, where chance is 0."
        )
    rows, strips = [], []
    for number in range(clusters.max() + 1):
        members = np.flatnonzero(clusters == number)
        typical = members[
            np.argsort(((codes[members] - codes[members].mean(axis=0)) ** 2).sum(axis=1))[:TYPICAL]
        ]
        rows.append([names[members[0]], len(members), str(origins[typical[0]])])
        if labels is not None:
            shares = pd.Series(labels[members]).value_counts(normalize=True)
            rows[-1].append(f"{shares.index[0]} ({shares.iloc[0]:.0%})")
        if images is not None:
            strips.append([Picture(images[row], names[row] if row == typical[0] else "") for row in typical])
    header = ["cluster", "examples", "most typical", "commonest label"][: len(rows[0])]
    return Panel("The codes", text, [Table(header, rows)], plots, strips)


def cluster(codes: np.ndarray) -> tuple[np.ndarray, float]:
    """Each code's cluster, the largest first, and their silhouette.

    The silhouette favours few clusters. So two must be plainly apart, and of near ties the finest wins.
    """
    most = min(MOST_COLOURS, len(np.unique(codes, axis=0)) // 3)
    found = [KMeans(count, n_init=3, random_state=0).fit_predict(codes) for count in range(2, most + 1)]
    scores = np.array([silhouette_score(codes, each) for each in found])
    first = int(len(scores) > 1 and scores[0] < PLAINLY_APART)
    best = np.flatnonzero(scores >= scores[first:].max() - 0.02)[-1]
    return np.argsort(np.argsort(-np.bincount(found[best]), kind="stable"))[found[best]], float(scores[best])


def label_names(target: Target, values: np.ndarray) -> np.ndarray | None:
    """A few names to colour by: the commonest classes, or the quarters of a number."""
    if target.kind == "labels":
        return None
    if target.kind == "number":
        quarters = pd.Series(pd.qcut(values, 4, duplicates="drop"))
        return (
            quarters.map("to {0.right:g}".format, na_action="ignore")
            .astype(object)
            .fillna("none")
            .to_numpy(str)
        )
    names = pd.Series(np.array([*target.classes, "none"])[values])
    if len(counts := names.value_counts()) > MOST_COLOURS:
        names = names.where(names.isin(counts.index[: MOST_COLOURS - 1]), "other")
    return names.to_numpy(str)


def _flattened(codes: np.ndarray) -> tuple[np.ndarray, str]:
    if codes.shape[1] == 1:
        return np.c_[codes, np.arange(len(codes)) / len(codes)], "with the code across and spread out upwards"
    if codes.shape[1] == 2:
        return codes, "each at its code"
    tsne = TSNE(perplexity=min(30, len(codes) / 4), max_iter=400, angle=0.8, random_state=0)
    return tsne.fit_transform(codes), "laid out by t-SNE, which keeps neighbours near but not distances"


def _plot(caption: str, points: np.ndarray, names: np.ndarray, order: np.ndarray) -> Plot:
    firsts = np.unique(order, return_index=True)[1]
    series: Mapping = {str(name): tuple(points[names == name].T) for name in names[firsts]}
    return Plot(caption, "", "", series, joined=False)
