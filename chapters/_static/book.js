// What the theme leaves undone.

// On a phone, following a link to a heading closes the drawer that listed it.
addEventListener("click", event => event.target.closest("dialog a")?.closest("dialog").close());

// Show every column of a table, by the first layout in which it fits.
function fitTable(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])];
  const fits = box => box.scrollWidth <= box.clientWidth + 1;
  const isWhole = () => fits(table.parentElement) && [...table.querySelectorAll("th, td")].every(fits);
  // Sentences fit in any column, but not so that they can be read.
  const isCramped = !table.matches(".dataframe") && headings.length > 2 && table.parentElement.clientWidth < 130 * headings.length;
  const layouts = table.matches(".dataframe") ? ["stacked", "listed"] : ["listed"];
  table.classList.remove(...layouts);
  if (!headings.length || !table.offsetWidth || (isWhole() && !isCramped)) return;

  table.style.setProperty("--values", headings.length - 1);
  for (const cell of table.querySelectorAll("tbody :is(th, td)"))
    cell.dataset.heading = headings[cell.cellIndex]?.textContent.trim() ?? "";
  for (const layout of layouts) {
    table.classList.remove(...layouts);
    table.classList.add(layout);
    if (isWhole()) break;
  }
}

const fitTables = () => document.querySelectorAll("article table").forEach(fitTable);
let fittedWidth = innerWidth;
addEventListener("resize", () => fittedWidth !== (fittedWidth = innerWidth) && fitTables());
addEventListener("toggle", fitTables, true);

addEventListener("load", async () => {
  let touched = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  for (const kind of ["wheel", "keydown", "pointerdown"]) addEventListener(kind, () => (touched = true));
  await window.MathJax?.startup?.promise;
  fitTables();
  // The mathematics and the tables have moved whatever a link was pointing at.
  if (!touched) document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
});
