"use strict";
const table = document.getElementById("tensors");
const titles = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
// It puts blk.2 before blk.10.
const collator = new Intl.Collator("en", { numeric: true });

// Clicks go through: the largest first for a number or A to Z for text, the reverse, and file order.
function sortBy(title) {
  const isNumber = title.classList.contains("number");
  const cycle = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
  const order = cycle[cycle.indexOf(title.getAttribute("aria-sort")) + 1];
  titles.forEach((other) => other.removeAttribute("aria-sort"));

  const keyed = rows.map((row) => {
    const cell = row.cells[title.cellIndex];
    return { row, key: isNumber ? Number(cell.dataset.value) : cell.textContent };
  });
  if (order) {
    title.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    const byNumber = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
    keyed.sort((a, b) => (isNumber ? byNumber(a.key, b.key) : sign * collator.compare(a.key, b.key)));
  }
  table.tBodies[0].replaceChildren();
  keyed.forEach(({ row }) => table.tBodies[0].append(row));
}
titles.forEach((title) => title.addEventListener("click", () => sortBy(title)));

const filter = document.getElementById("filter");
function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const row of rows) {
    const cells = [...row.querySelectorAll("th, td:not(.number)")];
    row.hidden = !cells.some((cell) => cell.textContent.toLowerCase().includes(wanted));
  }
}
filter.addEventListener("input", applyFilter);

// A link to a row must not find it filtered out.
document.addEventListener("click", (event) => {
  if (event.target.closest("a") && filter.value) {
    filter.value = "";
    applyFilter();
  }
});
