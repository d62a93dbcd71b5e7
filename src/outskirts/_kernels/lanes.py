"""The vector instructions of the neighbour search, which Numba would not find by itself.

A *block* is a (columns, LANES) matrix: one row of the table in each lane, NaN in unused lanes.
Candidates are ordered by the pair (distance, row), which is what breaks ties by index. LLVM lowers
these vectors to whatever the processor has. No operation is fused or reordered, so a distance has
the same bits on every machine, and a box is never measured as farther than a point inside it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64  # One bit each in a 64-bit mask.
LIST_STEP = 16  # A list of best candidates is padded to a multiple of this length.
BOX_LANES = 16  # The columns of a box are padded to a multiple of this.

_INT = ir.IntType(64)


class _Vectors:
    """Writes vector instructions of one width."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any, width: int) -> None:
        self.builder, self.width = builder, width
        self.arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.unliteral(kind))
            for kind, value in zip(signature.args, values, strict=True)
        ]

    def address(self, array: Any, index: Any) -> Any:
        vector = ir.VectorType(array.data.type.pointee, self.width)
        return self.builder.gep(self.builder.bitcast(array.data, vector.as_pointer()), [index])

    def load(self, array: Any, index: Any = None) -> Any:
        return self.builder.load(self.address(array, index or _INT(0)), align=8)

    def store(self, vector: Any, array: Any, index: Any = None) -> None:
        self.builder.store(vector, self.address(array, index or _INT(0)), align=8)

    def shuffle(self, first: Any, second: Any, picks: Any) -> Any:
        mask = ir.VectorType(ir.IntType(32), self.width)(list(picks))
        return self.builder.shuffle_vector(first, second, mask)

    def repeat(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, self.width)(None)
        single = self.builder.insert_element(empty, value, _INT(0))
        return self.shuffle(single, empty, [0] * self.width)

    def repeat_item(self, array: Any, index: Any) -> Any:
        return self.repeat(self.builder.load(self.builder.gep(array.data, [index])))

    def precedes(self, distance: Any, row: Any, other_distance: Any, other_row: Any) -> Any:
        b = self.builder
        tied = b.and_(
            b.fcmp_ordered("==", distance, other_distance), b.icmp_signed("<", row, other_row)
        )
        return b.or_(b.fcmp_ordered("<", distance, other_distance), tied)

    def distances(self, block: Any, manhattan: Any, gap: Callable[[Any, Any], Any]) -> Any:
        """Sum `gap(lanes, column)` over the columns: its magnitude, or else its square."""
        b = self.builder
        kind = ir.VectorType(block.data.type.pointee, self.width)
        name = f"llvm.fabs.v{self.width}{kind.element.intrinsic_name}"
        fabs = cgutils.get_or_insert_function(b.module, ir.FunctionType(kind, [kind]), name)
        total = cgutils.alloca_once_value(b, kind(None))
        with b.if_else(manhattan) as branches:
            terms = (lambda x: b.call(fabs, [x]), lambda x: b.fmul(x, x))
            for branch, term in zip(branches, terms, strict=True):
                with branch, cgutils.for_range(b, b.extract_value(block.shape, 0)) as column:
                    step = term(gap(self.load(block, column.index), column.index))
                    b.store(b.fadd(b.load(total), step), total)
        return b.load(total)


@intrinsic
def lanes_near_point(typing, block, rows, point, manhattan, bound, bound_row, out):  # type: ignore[no-untyped-def]
    """Write each lane's distance from `point` to `out`; mark the lanes that precede the bound."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        v = _Vectors(context, b, signature, values, LANES)
        block, rows, point, manhattan, bound, bound_row, out = v.arguments
        found = v.distances(block, manhattan, lambda x, j: b.fsub(x, v.repeat_item(point, j)))
        v.store(found, out)
        return b.bitcast(
            v.precedes(found, v.load(rows), v.repeat(bound), v.repeat(bound_row)), _INT
        )

    return types.int64(block, rows, point, manhattan, bound, bound_row, out), generate


@intrinsic
def lanes_near_box(typing, block, lower, upper, first_row, manhattan, bounds, bound_rows):  # type: ignore[no-untyped-def]
    """Mark the lanes for which a box may hold a row that precedes the lane's own bound."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        v = _Vectors(context, b, signature, values, LANES)
        block, lower, upper, first_row, manhattan, bounds, bound_rows = v.arguments

        def gap(x: Any, column: Any) -> Any:
            low, high = v.repeat_item(lower, column), v.repeat_item(upper, column)
            raised = b.select(b.fcmp_ordered(">", x, low), x, low)
            return b.fsub(x, b.select(b.fcmp_ordered("<", raised, high), raised, high))

        found = v.distances(block, manhattan, gap)
        return b.bitcast(
            v.precedes(found, v.repeat(first_row), v.load(bounds), v.load(bound_rows)), _INT
        )

    return types.int64(block, lower, upper, first_row, manhattan, bounds, bound_rows), generate


@intrinsic
def measure_lanes(typing, block, point, manhattan, out, least):  # type: ignore[no-untyped-def]
    """Write each lane's distance from `point` to `out`, and lower `least` to it."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> None:
        v = _Vectors(context, b, signature, values, LANES)
        block, point, manhattan, out, least = v.arguments
        found = v.distances(block, manhattan, lambda x, j: b.fsub(x, v.repeat_item(point, j)))
        v.store(found, out)
        so_far = v.load(least)
        v.store(b.select(b.fcmp_ordered("<", found, so_far), found, so_far), least)

    return types.void(block, point, manhattan, out, least), generate


@intrinsic
def lanes_below(typing, lanes, bound):  # type: ignore[no-untyped-def]
    """Mark the lanes whose value is below `bound`."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        v = _Vectors(context, b, signature, values, LANES)
        lanes, bound = v.arguments
        return b.bitcast(b.fcmp_ordered("<", v.load(lanes), v.repeat(bound)), _INT)

    return types.int64(lanes, lanes.dtype), generate


@intrinsic
def insert_sorted(typing, distances, rows, distance, row):  # type: ignore[no-untyped-def]
    """Put a candidate in its place in a sorted list, without a branch. The last one drops off."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> None:
        v = _Vectors(context, b, signature, values, LIST_STEP)
        *lists, distance, row = v.arguments
        new = v.repeat(distance), v.repeat(row)
        carried = [cgutils.alloca_once_value(b, vector) for vector in new]
        with cgutils.for_range(b, b.udiv(lists[0].nitems, _INT(LIST_STEP))) as step:
            old = [v.load(array, step.index) for array in lists]
            displaced = v.precedes(*new, *old)
            for array, mine, theirs, carry in zip(lists, new, old, carried, strict=True):
                # A displaced place takes the later of the candidate and the place before it.
                later = b.select(displaced, theirs, mine)
                moved = v.shuffle(b.load(carry), later, range(LIST_STEP - 1, 2 * LIST_STEP - 1))
                v.store(b.select(displaced, moved, theirs), array, step.index)
                b.store(later, carry)

    return types.void(distances, rows, distance, row), generate


@intrinsic
def first_lane(typing, mask):  # type: ignore[no-untyped-def]
    """Give the position of a mask's lowest set bit."""
    return types.int64(mask), lambda _, b, __, values: b.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_lanes(typing, mask):  # type: ignore[no-untyped-def]
    """Count a mask's set bits."""
    return types.int64(mask), lambda _, b, __, values: b.ctpop(values[0])


@intrinsic
def add_excess(typing, boxes, box, points, totals, place, weight):  # type: ignore[no-untyped-def]
    """Add `weight * e / (e + size)` to each of BOX_LANES totals, for a point e outside a box.

    `place` counts vectors in `points` and `totals`. `box` counts pairs of them in `boxes`, where
    the lower ends come first. `size` is the box's width plus `weight[1]`, and `weight[0]` scales.
    """

    def generate(context: Any, b: Any, signature: Any, values: Any) -> None:
        v = _Vectors(context, b, signature, values, BOX_LANES)
        boxes, box, points, totals, place, weight = v.arguments
        scale, slack = (v.repeat(b.extract_value(weight, i)) for i in range(2))
        low, high = (v.load(boxes, b.add(b.add(box, box), _INT(i))) for i in range(2))
        x, excess = v.load(points, place), low.type(None)
        for gap in b.fsub(low, x), b.fsub(x, high):
            excess = b.select(b.fcmp_ordered(">", gap, excess), gap, excess)
        share = b.fdiv(excess, b.fadd(excess, b.fadd(b.fsub(high, low), slack)))
        v.store(b.fadd(v.load(totals, place), b.fmul(scale, share)), totals, place)

    return types.void(boxes, types.int64, points, totals, types.int64, weight), generate
