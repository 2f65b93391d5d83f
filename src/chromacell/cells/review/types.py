"""Cell types, learned from a few examples by LVQ on their measurements."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Where a cell lies, what it is numbered and how sure a model was say nothing about its type.
_NOT_FEATURES = re.compile(
    r"(label|id|index|cell_id|time|t|frame|file|type|on_border|confidence|unfamiliar_share|doubt"
    r"|class|grade|track|time_s|speed_.*|background_.*"
    r"|edited|[zyx](_px|_um)?|row|col|column|(centroid|bbox|position|unnamed)(\b|_).*)",
    re.IGNORECASE,
)
_CLIP = 5.0
_BLUR = 15
_BLURRED_EXAMPLES = 1500
_EXAMPLES_PER_PROTOTYPE = 8


@dataclass(frozen=True, eq=False)
class CellTypes:
    """Gives each cell the type of its nearest prototype.

    Parameters
    ----------
    names
        The types.
    columns
        The measurements that it goes by.
    center, scale
        Per column: what brings it to a mean of 0 and a spread of 1.
    metric
        Shape (column, axis): the learned map into the space where distances are taken.
    prototypes, prototype_types
        Shape (prototype, axis), and for each one the index of its type.
    classes
        The classes of the cells that it was taught on. Cells of other classes get no type.
    nucleated
        Whether those cells had a nucleus. None if some had, or if that is not known.
    """

    names: tuple[str, ...]
    columns: tuple[str, ...]
    center: NDArray[np.float64] = field(repr=False)
    scale: NDArray[np.float64] = field(repr=False)
    metric: NDArray[np.float64] = field(repr=False)
    prototypes: NDArray[np.float64] = field(repr=False)
    prototype_types: NDArray[np.int64] = field(repr=False)
    classes: tuple[str, ...] = ()
    nucleated: bool | None = None

    def applies(self, table: "pd.DataFrame") -> NDArray[np.bool_]:
        """Tell which rows are cells of the kind that the types were taught on."""
        applies = np.ones(len(table), bool)
        if self.classes and "class" in table:
            applies &= table["class"].astype(str).isin(self.classes).to_numpy()
        if self.nucleated is not None and "lobes" in table:
            applies &= (table["lobes"] > 0).to_numpy() == self.nucleated
        return applies

    def among(self, classes: Iterable[Any]) -> "CellTypes":
        """Give the types for cells of these classes, which may have been renamed since."""
        return self if set(map(str, classes)) & set(self.classes) else replace(self, classes=())

    def predict(self, table: "pd.DataFrame") -> NDArray[Any]:
        """Give one name per row, or "" where the types do not apply."""
        names = np.array(self.names, object)[self._distances(table).argmin(axis=1)]
        return np.where(self.applies(table), names, "")

    def confidence(self, table: "pd.DataFrame") -> NDArray[np.float64]:
        """Rate each row's type from 0 (a tie with another type) to 1, or NaN if it has none."""
        nearest, second = np.sort(self._distances(table), axis=1)[:, :2].T
        lead = (second - nearest) / np.maximum(second + nearest, 1e-12)
        return np.where(self.applies(table), lead, np.nan)

    def differential(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Count each type, with its percentage. A "type" column, if any, is taken as it is."""
        import pandas as pd

        types = table["type"] if "type" in table else pd.Series(self.predict(table))
        found = types[types != ""].value_counts()
        counts = found.reindex(list(dict.fromkeys([*self.names, *found.index])), fill_value=0)
        percent = 100 * counts.to_numpy() / max(counts.sum(), 1)
        return pd.DataFrame({"type": counts.index, "count": counts.to_numpy(), "percent": percent})

    def to_data(self) -> dict[str, Any]:
        """Describe the types with what JSON can hold."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_data(
        cls, data: Mapping[str, Any], examples: "pd.DataFrame | None" = None
    ) -> "CellTypes":
        """Undo `to_data`. Older data does not say what it was taught on, which `examples` tell."""
        names, columns = (tuple(map(str, data[key])) for key in ("names", "columns"))
        center, scale, metric, prototypes = (
            np.array(data[key], float) for key in ("center", "scale", "metric", "prototypes")
        )
        owners = np.array(data["prototype_types"], np.int64)
        if not (
            center.shape == scale.shape == metric.shape[:1] == (len(columns),)
            and prototypes.shape == owners.shape + metric.shape[1:]
            and set(owners.tolist()) == set(range(max(len(names), 2)))
            and all(np.isfinite(array).all() for array in (center, scale, metric, prototypes))
            and (scale > 0).all()
        ):
            raise InputError("The saved cell types are damaged. Train them again.")
        if "nucleated" in data:
            taught_on = tuple(map(str, data["classes"])), data["nucleated"]
        elif examples is not None:
            taught_on = _taught_on(examples)
        else:
            # Only the columns that differed between the examples were kept.
            of_nucleus = any(name.startswith(("nucleus_", "lobes")) for name in columns)
            of_cytoplasm = any(name.startswith("cytoplasm_") for name in columns)
            taught_on = (), of_nucleus if of_nucleus or of_cytoplasm else None
        return cls(names, columns, center, scale, metric, prototypes, owners, *taught_on)

    def _distances(self, table: "pd.DataFrame") -> NDArray[np.float64]:
        """Give (row, type): the squared distance to each type's nearest prototype."""
        missing = [column for column in self.columns if column not in table]
        if missing:
            raise InputError(
                f"The cell types need the column {missing[0]!r}, which the table lacks. Measure "
                "with the classes, channels and calibration they were trained with, or train again."
            )
        features = _standardized(_values(table, self.columns), self.center, self.scale)
        # Unlike a matrix product, einsum gives a row the same result in any company.
        points = np.einsum("rc,ca->ra", features, self.metric)
        distances = np.full((len(points), len(self.names)), np.inf)
        for prototype, owner in zip(self.prototypes, self.prototype_types, strict=True):
            squared = ((points - prototype) ** 2).sum(axis=1)
            distances[:, owner] = np.minimum(distances[:, owner], squared)
        return distances


def train_cell_types(table: "pd.DataFrame", names: Iterable[Any] | Mapping[int, str]) -> CellTypes:
    """Learn cell types from examples.

    Parameters
    ----------
    table
        Measurements, a row per cell. Every numeric column counts, except position, time, label
        number and the like. Values may be missing. The types will apply only to the classes of
        cell that the examples have.
    names
        A type per row, with None or "" where it is not known; or the types of some cells, by label.
    """
    known, named = _examples(table, names)
    types, owners = np.unique(named, return_inverse=True)
    if len(types) < 2:
        raise InputError(f"The examples name the types {types.tolist()}. Give at least two.")
    numeric = table.select_dtypes(["number", "bool"]).columns
    columns = [
        name for name in numeric if isinstance(name, str) and not _NOT_FEATURES.fullmatch(name)
    ]
    values = np.ma.masked_invalid(_values(table, columns)[known])
    center, scale = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    varies = scale > 1e-9 * np.abs(center)
    if not varies.any():
        raise InputError("No measurement differs between the examples. Choose other cells.")
    center, scale = center[varies], scale[varies]
    features = _standardized(values.filled(np.nan)[:, varies], center, scale)
    kept = tuple(name for name, use in zip(columns, varies, strict=True) if use)
    metric, prototypes, prototype_types = _learn(features, owners)
    learned = center, scale, metric, prototypes, prototype_types
    return CellTypes(tuple(types.tolist()), kept, *learned, *_taught_on(table[known]))


def typed(
    table: "pd.DataFrame", types: CellTypes | None, named: Mapping[int, str] | None = None
) -> "pd.DataFrame":
    """Give a table the types that fit its columns. Those `named` by label overrule them."""
    names = table.get("type")
    if types is not None and set(types.columns) <= set(table.columns):
        names = types.predict(table)
    if named:
        given = table["label"].map(dict(named)).astype(object)
        names = given.where(given.notna(), "" if names is None else names)
    table = table.drop(columns="type", errors="ignore")
    if names is not None:
        table.insert(1, "type", names)
    return table


def _taught_on(examples: "pd.DataFrame") -> tuple[tuple[str, ...], bool | None]:
    is_classed = "class" in examples and examples["class"].notna().all()
    classes = tuple(sorted(set(examples["class"].astype(str)))) if is_classed else ()
    nucleated = set(examples["lobes"].fillna(0) > 0) if "lobes" in examples else set()
    return classes, bool(nucleated.pop()) if len(nucleated) == 1 else None


def _learn(features: NDArray[Any], owners: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Give the metric, the prototypes and their types."""
    from chromacell.learning.metric import metric_lvq

    # There are fewer examples than columns. Blurring each one, and the more so the fewer they
    # are, keeps the metric from leaning on differences that are mere chance.
    counts = np.bincount(owners)
    means = np.array([features[owners == one].mean(axis=0) for one in range(len(counts))])
    blur = np.sqrt(((features - means[owners]).var(axis=0) + 0.02) * _BLUR / len(features))
    copies = max(_BLURRED_EXAMPLES // len(features), 1)
    blurred = np.tile(features, (copies, 1))
    blurred += blur * np.random.default_rng(0).normal(size=blurred.shape)
    per_type = int(np.clip(np.median(counts) // _EXAMPLES_PER_PROTOTYPE, 1, 4))
    codebook = metric_lvq(blurred, np.tile(owners, copies), per_type, 0.3)
    metric = codebook.projection.astype(float)
    return metric, codebook.prototypes + codebook.center @ metric, codebook.classes.astype(np.int64)


def _examples(
    table: "pd.DataFrame", names: Iterable[Any] | Mapping[int, str]
) -> tuple[NDArray[np.bool_], NDArray[np.str_]]:
    import pandas as pd

    if isinstance(names, Mapping):
        absent = set(names) - set(table["label"])
        if absent:
            raise InputError(f"The table has no cell {min(absent)}. Name cells that it holds.")
        names = table["label"].map(dict(names).get)
    per_row = pd.Series(list(names), dtype=object)
    if len(per_row) != len(table):
        raise InputError(
            f"There are {len(per_row)} names for {len(table)} rows. Give one per row, with None "
            "where the type is not known."
        )
    known = (per_row.notna() & (per_row != "")).to_numpy()
    return known, per_row[known].to_numpy(str)


def _values(table: "pd.DataFrame", columns: Iterable[str]) -> NDArray[np.float64]:
    """Give the columns as numbers. A cell with no nucleus counts as all cytoplasm."""
    columns = list(columns)
    values = np.array(table[columns].to_numpy(float, na_value=np.nan), order="C")
    if "lobes" in table and (bare := (table["lobes"] == 0).to_numpy()).any():
        for place, name in enumerate(columns):
            if (whole := name.removeprefix("cytoplasm_")) != name and whole in table:
                values[bare, place] = table[whole].to_numpy(float)[bare]
            elif re.match("nc_ratio|nuclear_share|nucleus_(area|volume)", name):
                values[bare, place] = 0
    return values


def _standardized(values: NDArray[Any], center: NDArray[Any], scale: NDArray[Any]) -> NDArray[Any]:
    """Bring columns to one scale. A missing value counts as average, and none as extreme."""
    return np.clip(np.nan_to_num((values - center) / scale), -_CLIP, _CLIP)
