const collator = new Intl.Collator(undefined, { numeric: true });
const asNumber = (text) => (text === "" ? NaN : Number(text.replace(",", ".")));

function compare(a, b) {
  const [x, y] = [asNumber(a), asNumber(b)];
  return isNaN(x) - isNaN(y) || (isNaN(x) ? collator.compare(a, b) : x - y);
}

for (const heading of document.querySelectorAll("th")) {
  const body = heading.closest("table").tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  const text = (row) => cell(row).textContent.trim();
  const filled = [...body.rows].map(text).filter(Boolean);
  if (filled.length && filled.every((value) => !isNaN(asNumber(value)))) {
    for (const element of [heading, ...[...body.rows].map(cell)]) element.className = "number";
  }
  heading.querySelector("button").addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((a, b) => sign * compare(text(a), text(b))));
  });
}
