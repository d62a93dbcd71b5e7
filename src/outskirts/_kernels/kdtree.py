"""Build and search a kd-tree. `neighbors/_tree.py` describes the arrays."""

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import (
    LANES,
    first_lane,
    insert_sorted,
    lanes_near_box,
    lanes_near_point,
)

NO_ROW = 2**62
_INFINITY = float("inf")


@kernel
def split_nodes(
    nodes: Indices,
    points: Floats,
    order: Indices,
    keys: Floats,
    start: Indices,
    size: Indices,
    lower: Floats,
    upper: Floats,
    first_row: Indices,
    split_column: Indices,
    blocks: Floats,
    block_rows: Indices,
) -> None:
    """Box each node, then share its rows between its children, or copy them into its block.

    Rows are split by (value, row), so of many equal rows the first ones lie together on the left,
    where a search looks first.
    """
    for position in range(len(nodes)):
        node = nodes[position]
        rows = order[start[node] : start[node] + size[node]]
        widest, widest_span = 0, -1.0
        for column in range(points.shape[1]):
            low, high = _INFINITY, -_INFINITY
            for i in range(len(rows)):
                value = points[rows[i], column]
                low = value if value < low else low
                high = value if value > high else high
            lower[node, column], upper[node, column] = low, high
            if high - low > widest_span:
                widest, widest_span = column, high - low
        values = keys[start[node] : start[node] + size[node]]
        first = NO_ROW
        for i in range(len(rows)):
            values[i] = points[rows[i], widest]
            first = rows[i] if rows[i] < first else first
        first_row[node] = first

        leaf = node - len(split_column)
        if leaf >= 0:
            for i in range(len(rows)):
                block_rows[leaf, i] = rows[i]
                for column in range(points.shape[1]):
                    blocks[leaf, column, i] = points[rows[i], column]
            continue
        split_column[node] = widest
        wanted, begin, end, state = size[2 * node + 1], 0, len(rows), node
        while begin < wanted < end:  # Quickselect, with a partition that does not branch.
            state = state * 6364136223846793005 + 1442695040888963407
            pick = begin + ((state >> 24) & 0xFFFFFFFFFF) % (end - begin)
            pivot, pivot_row, edge = values[pick], rows[pick], begin
            for i in range(begin, end):
                value, row = values[i], rows[i]
                values[i], rows[i] = values[edge], rows[edge]
                values[edge], rows[edge] = value, row
                edge += (value < pivot) | ((value == pivot) & (row < pivot_row))
            if edge <= wanted:
                begin = edge
            else:
                end = edge


@kernel
def find_leaves(
    queries: Floats, split_column: Indices, split_value: Floats, leaves: Indices
) -> None:
    """Give the leaf in whose cell each query lies."""
    for i in range(len(queries)):
        node = 0
        while node < len(split_column):
            node = 2 * node + 1 + (queries[i, split_column[node]] > split_value[node])
        leaves[i] = node - len(split_column)


@kernel(_nrt=False)  # Counting references to the views below would cost as much as the search.
def search_packets(
    queries: Floats,
    order: Indices,
    edges: Indices,
    tree: tuple,
    manhattan: bool,
    skip_self: bool,
    scratch: tuple,
    distances: Floats,
    indices: Indices,
) -> None:
    """Answer the queries `order[edges[p]:edges[p + 1]]`, a packet of nearby ones at a time.

    One walk serves a packet. A node is measured against all its lanes at once, and entered if any
    lane could still gain from it. Euclidean distances are left squared.
    """
    lower, upper, first_row, split_column, split_value, blocks, block_rows = tree
    packet, best, best_rows, bounds, bound_rows, measured, stack = scratch
    k = distances.shape[1]
    last = k - 1 + skip_self
    for p in range(len(edges) - 1):
        members = order[edges[p] : edges[p + 1]]
        _load_packet(queries, members, packet, bound_rows)
        for lane in range(LANES):
            bounds[lane] = _INFINITY if lane < len(members) else -1.0
        for lane in range(len(members)):
            for j in range(best.shape[1]):
                best[lane, j], best_rows[lane, j] = _INFINITY, NO_ROW

        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            active = lanes_near_box(
                packet, lower[node], upper[node], first_row[node], manhattan, bounds, bound_rows
            )
            leaf = node - len(split_column)
            if active and leaf < 0:
                right_first = packet[split_column[node], first_lane(active)] > split_value[node]
                stack[depth] = 2 * node + 2 - right_first
                stack[depth + 1] = 2 * node + 1 + right_first
                depth += 2
                continue
            while active:
                lane = first_lane(active)
                active &= active - 1
                query, rows = queries[members[lane]], block_rows[leaf]
                near = lanes_near_point(
                    blocks[leaf], rows, query, manhattan, bounds[lane], bound_rows[lane], measured
                )
                while near:
                    i = first_lane(near)
                    near &= near - 1
                    insert_sorted(best[lane], best_rows[lane], measured[i], rows[i])
                bounds[lane], bound_rows[lane] = best[lane, last], best_rows[lane, last]

        for lane in range(len(members)):
            row, skipped = members[lane], 0
            for j in range(k):
                skipped |= skip_self & (best_rows[lane, j] == row)
                distances[row, j] = best[lane, j + skipped]
                indices[row, j] = best_rows[lane, j + skipped]


@kernel(_nrt=False)
def count_packets(
    queries: Floats,
    order: Indices,
    edges: Indices,
    tree: tuple,
    manhattan: bool,
    node_radius: Floats,
    block_radii: Floats,
    scratch: tuple,
    counts: Indices,
) -> None:
    """Count the rows within their own radius of each query. A node has its rows' largest radius."""
    lower, upper, _, split_column, _, blocks, block_rows = tree
    packet, _, _, bounds, bound_rows, measured, stack = scratch
    for p in range(len(edges) - 1):
        members = order[edges[p] : edges[p + 1]]
        _load_packet(queries, members, packet, bound_rows)
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            for lane in range(LANES):
                bounds[lane] = node_radius[node] if lane < len(members) else -1.0
            active = lanes_near_box(
                packet, lower[node], upper[node], 0, manhattan, bounds, bound_rows
            )
            leaf = node - len(split_column)
            if active and leaf < 0:
                stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node + 2
                depth += 2
                continue
            while active:
                row = members[first_lane(active)]
                active &= active - 1
                block = blocks[leaf]
                lanes_near_point(block, block_rows[leaf], queries[row], manhattan, 0.0, 0, measured)
                count = 0
                for i in range(LANES):
                    count += measured[i] <= block_radii[leaf, i]
                counts[row] += count


@kernel(_nrt=False, inline="always")
def _load_packet(queries: Floats, members: Indices, packet: Floats, bound_rows: Indices) -> None:
    for lane in range(len(members)):
        bound_rows[lane] = NO_ROW
        for column in range(len(packet)):
            packet[column, lane] = queries[members[lane], column]
