"""A small made-up table to try the commands on."""

from pathlib import Path

import numpy as np

from outskirts._core.errors import InputError
from outskirts.api._options import File, Options
from outskirts.api._result import Result, counted
from outskirts.tables import ColumnsOutput

_FAULT_SHARE = 0.015


def example(path: File | None = None, *, rows: int = 2000, seed: int = 0) -> Result:
    """Make up readings of two machines: a mill on a curve of constant power, and a fast drill.

    Parameters
    ----------
    path : path, optional
        A new file to write them to.
    rows : int, default=2000
        How many readings to make.
    seed : int, default=0
        The seed of every random choice.

    Returns
    -------
    Result
        Its rows are the readings, with `fault` marking the planted faults.

    Examples
    --------
    >>> from outskirts import api
    >>> api.example(rows=100).summary["columns"]
    ['reading_id', 'machine', 'speed_rpm', 'torque_nm', 'fault']
    """
    if path and Path(path).exists():
        raise InputError(f"{path} already exists. Choose another name.")
    rng = np.random.default_rng(seed)
    is_mill, fault = rng.random(rows) < 0.7, rng.random(rows) < _FAULT_SHARE
    speed = np.where(is_mill, 500 * 4 ** rng.random(rows), rng.normal(2700, 110, rows))
    torque = np.where(is_mill, 45_000 / speed + rng.uniform(-7, 7, rows), rng.normal(55, 5, rows))
    speed[fault] = rng.uniform(300, 3300, fault.sum())
    torque[fault] = rng.uniform(2, 120, fault.sum())
    columns = {
        "reading_id": np.arange(1, rows + 1),
        "machine": np.where(is_mill, "mill", "drill"),
        "speed_rpm": speed.round(1),
        "torque_nm": torque.round(2),
        "fault": fault.astype(np.int64),
    }
    finding = f"Made up {counted(rows, 'reading')} of two machines, {fault.sum():,} of them faults."
    facts = {"rows": rows, "columns": list(columns)}
    result = Result(finding, facts=facts, output=ColumnsOutput(columns))
    return result.deliver(Options(output=Path(path) if path else None))
