const [query, shown, toggle, nothing] = ["query", "status", "toggle", "nothing"].map((id) => document.getElementById(id));
const tests = [...document.querySelectorAll(".test")];

// A row stays when it, or a heading above it, holds the text.
function filterRows(scope, holds, keepAll) {
  let any = false;
  for (const row of scope.querySelectorAll(".row")) {
    const heading = row.closest(".group")?.querySelector(".rule");
    row.hidden = !(keepAll || holds(row) || (heading && holds(heading)));
    any ||= !row.hidden;
  }
  for (const group of scope.querySelectorAll(".group")) group.hidden = !group.querySelector(".row:not([hidden])");
  return any;
}

function applyFilter() {
  const text = query.value.trim().toLowerCase();
  const holds = (element) => element.textContent.toLowerCase().includes(text);
  for (const test of tests) {
    const byName = holds(test.querySelector("summary"));
    const byRow = filterRows(test, holds, byName);
    test.hidden = !(byName || byRow) || (shown.value !== "" && !test.classList.contains(shown.value));
    if (byRow && !byName) test.open = true;
  }
  const coverage = document.getElementById("coverage");
  if (coverage) coverage.hidden = !filterRows(coverage, holds, false);
  nothing.hidden = tests.some((test) => !test.hidden);
}

query.addEventListener("input", applyFilter);
shown.addEventListener("change", applyFilter);
toggle.addEventListener("click", () => {
  const open = toggle.textContent === "Expand all";
  for (const test of tests) test.open = open;
  toggle.textContent = open ? "Collapse all" : "Expand all";
});
