"use strict";

const byId = (id) => document.getElementById(id);
const SCORINGS = ["raw", "strict", "resolved"];

// Children that are strings become text nodes, so nothing in the data can become markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child !== null));
  return made;
}

function sortBy(table, heading) {
  const isText = heading.classList.contains("text") && heading.textContent !== "95% interval";
  const order = heading.getAttribute("aria-sort");
  const sign = (order ? order === "descending" : isText) ? 1 : -1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const valueOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return isText ? cell.textContent : parseFloat(cell.dataset.value ?? cell.textContent);
  };
  const rows = [...table.tBodies[0].rows].map((row) => [valueOf(row), row]);
  rows.sort(([a], [b]) => {
    if (isText) return sign * a.localeCompare(b, "en", { numeric: true });
    return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (a - b);
  });
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    heading.replaceChildren(element("button", "", heading.textContent));
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

function filterBoard() {
  const pool = byId("board-pool");
  for (const row of byId("board").tBodies[0].rows) {
    const isOfPool = pool.selectedIndex === 0 || row.dataset.pool === pool.value;
    row.hidden = !isOfPool || row.dataset.scoring !== byId("board-scoring").value;
  }
}

const unpacked = new Map();

function piece(name) {
  if (!unpacked.has(name)) {
    const bytes = Uint8Array.from(atob(byId("data-" + name).textContent), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(name, new Response(stream).json());
  }
  return unpacked.get(name);
}

function titleList(entries, titles, targets) {
  return element("ol", "", ...entries.map((entry) => {
    if (typeof entry === "string") return element("li", "unknown", entry);
    return element("li", targets.includes(entry) ? "hit" : "", titles[entry]);
  }));
}

function conversation(shown, titles) {
  const isTurn = document.body.dataset.protocol === "next-turn";
  const labels = { targets: "Targets", liked: isTurn ? "Mentioned" : "Liked", disliked: "Disliked", rejected: "Turned down" };
  const speakers = { user: "Seeker", assistant: "Recommender" };
  return [
    element("h3", "", "Dialogue " + shown.name),
    ...shown.messages.map(([role, text]) => element("p", "message " + role, element("small", "", speakers[role]), text)),
    ...Object.entries(labels).filter(([key]) => shown[key].length).map(([key, label]) =>
      element("p", "", element("b", "", label + ": "), shown[key].map((item) => titles[item]).join("; "))),
    ...shown.flags.map((flag) => element("p", "note", flag + ".")),
  ];
}

function candidates(pool, shown, titles) {
  if (!pool.items) {
    return element("p", "quiet", pool.size ? `The pool is the catalogue: ${pool.size} titles.` : "No pool is given.");
  }
  const places = pool.places.filter(Boolean);
  const where = places.length ? `, at ${places.join(", ")}` : "";
  const summary = `Pool of ${pool.size}, with ${places.length} of ${pool.places.length} targets${where}`;
  const rest = pool.size > pool.items.length ? `The first ${pool.items.length} are shown.` : "";
  return element("details", "pool", element("summary", "", summary),
    titleList(pool.items, titles, shown.targets), element("p", "quiet", rest));
}

function answer(run, index, scoring, shown, titles) {
  const lists = SCORINGS.slice(0, SCORINGS.indexOf(scoring) + 1).map((each) => run.lists[each][index]);
  const entries = lists.findLast((list) => list !== 0);
  const misses = scoring === "strict" ? run.misses[index] ?? [] : [];
  const [status, text] = [run.statuses[index], run.texts[index]];
  return element("article", "answer",
    element("h3", "", run.model, element("span", "", "NDCG " + run.ndcg[scoring][index].toFixed(2))),
    status === "ok" ? null : element("p", "note", "Status: " + status),
    entries.length ? titleList(entries, titles, shown.targets) : element("p", "quiet", "The list is empty."),
    ...misses.map(([item, cause]) => element("p", "quiet", `Missed ${titles[item]}: ${cause}`)),
    text ? element("details", "", element("summary", "", "As written"), element("pre", "", text)) : null);
}

async function showCase() {
  const chosen = byId("case-pool").value;
  const [{ titles, cases }, pool] = await Promise.all([piece("cases"), piece("pool:" + chosen)]);
  if (chosen !== byId("case-pool").value) return;
  const index = Math.min(Math.max(parseInt(byId("case").value) || 0, 0), cases.length - 1);
  const [shown, scoring] = [cases[index], byId("case-scoring").value];
  byId("case").value = index;
  byId("shown").replaceChildren(
    element("div", "", ...conversation(shown, titles), candidates(pool.candidates[index], shown, titles)),
    element("div", "answers", ...pool.runs.map((run) => answer(run, index, scoring, shown, titles))));
  byId("shown").dataset.showing = `${index} ${chosen} ${scoring}`;
}

// Goes to the next or the previous case that fits the search, or with 0 stays if this one does.
async function step(direction) {
  const { titles, cases } = await piece("cases");
  const [sought, now] = [byId("search").value.trim().toLowerCase(), Number(byId("case").value)];
  const fits = (each) => [each.name, ...each.messages.map(([, text]) => text), ...each.targets.map((item) => titles[item])]
    .some((text) => text.toLowerCase().includes(sought));
  const found = cases.flatMap((each, index) => (fits(each) ? [index] : []));
  byId("matches").textContent = sought ? `Cases that fit: ${found.length}. The arrows go through them.` : "";
  if (!found.length) return;
  byId("case").value = direction < 0
    ? found.findLast((index) => index < now) ?? found.at(-1)
    : found.find((index) => index >= now + direction) ?? found[0];
  await showCase();
}

for (const id of ["board-pool", "board-scoring"]) byId(id).addEventListener("change", filterBoard);
for (const id of ["case", "case-pool", "case-scoring"]) byId(id).addEventListener("change", showCase);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("search").addEventListener("input", () => step(0));
filterBoard();
showCase();
