// The leaderboard and the comparison of two runs. The pairs were tested when the page was written.
const nameOfRun = (index) => byId("compare-a").options[index].text;

const negated = (value) => (value === null ? null : -value);

// The pairs are stored with the better-placed run as A, in the order 0-1, 0-2, …, 1-2, …
// With very many runs only some are, and the others give -1.
function indexOfPair(pairs, a, b) {
  const [first, second] = [Math.min(a, b), Math.max(a, b)];
  const place = first * RUNS.length - (first * (first + 1)) / 2 + second - first - 1;
  return pairs.place ? pairs.place.indexOf(place) : place;
}

function comparisonOf(pairs, a, b) {
  const at = indexOfPair(pairs, a, b);
  const found = Object.fromEntries(Object.entries(pairs).map(([name, values]) => [name, values[at]]));
  if (!found.conclusion) return null;
  return a < b ? found : {
    ...found, difference: -found.difference, low: negated(found.high), high: negated(found.low),
    named: { a: "b", b: "a" }[found.named] ?? found.named,
    mean_a: found.mean_b, mean_b: found.mean_a, wins: found.losses, losses: found.wins,
    n_seeds_a: found.n_seeds_b, n_seeds_b: found.n_seeds_a,
  };
}

const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(4);
const pValue = (p, digits) => (p < 0.001 ? p.toExponential(digits - 1) : String(Number(p.toPrecision(digits))));

async function showBoard() {
  const board = byId("board");
  const all = await Promise.all(SCORINGS.map((each) => piece(`pairs:${board.dataset.metric}:${each}`)));
  const { pool, scoring } = choicesIn("leaderboard");
  const rows = [...board.tBodies[0].rows];
  for (const row of rows) row.hidden = (pool && row.dataset.pool !== pool) || row.dataset.scoring !== scoring;
  const shown = rows.filter((row) => !row.hidden).map((row) => [row, Number(row.dataset.run)]);
  const [, best] = shown.sort(([a, i], [b, j]) => b.dataset.score - a.dataset.score || i - j)[0];
  for (const [row, run] of RUNS.length > 1 ? shown : []) {
    const found = run === best ? null : comparisonOf(all[SCORINGS.indexOf(scoring)], best, run);
    const cell = row.querySelector(".against");
    row.classList.toggle("alike", !found || (found.p_holm !== null && found.conclusion !== "shown"));
    cell.dataset.value = found ? found.p_holm ?? 1 : 2;
    cell.replaceChildren(found
      ? link(address("compare", { a: RUNS[best], b: RUNS[run], scoring }), found.p_holm === null ? found.conclusion : pValue(found.p_holm, 2))
      : element("b", "", run === best ? "best" : ""));
  }
  board.dataset.showing = `${pool} ${scoring}`.trim();
}

function verdictOn(found, a, b) {
  const named = [...found.named].map((side) => nameOfRun({ a, b }[side])).join(" and ");
  return TESTING.verdicts[found.conclusion].replace("{named}", () => named);
}

function casesFact(found, a, b, { metric, scoring }) {
  const counts = `Of ${found.n_cases}, A wins ${found.wins}, ties ${found.ties} and loses ${found.losses}.`;
  if (![...byId("case-metric").options].some((each) => each.value === metric)) return ["Cases", counts];
  const cases = (hit, missed, text) =>
    link(address("cases", { pool: RUNS[hit].split(":")[1], scoring, hit: RUNS[hit], missed: RUNS[missed], metric }), text);
  return ["Cases", `${counts} See those where `, cases(a, b, "A hit and B missed"), ", or ", cases(b, a, "B hit and A missed"), "."];
}

function testFacts(found) {
  if (found.p_value === null) return [];
  const test = TESTING.test + (Math.max(found.n_seeds_a, found.n_seeds_b) > 1 ? ", allowing for seeds" : "");
  return [
    ["p-value", `${pValue(found.p_value, 3)} (${test}); ${pValue(found.p_holm, 3)} corrected for ${found.n_tests} pairs`],
    ["Detectable", found.detectable === null ? "none, with so few cases or seeds"
      : `A true lead of ${found.detectable.toFixed(4)} would be shown at least ${100 * TESTING.power}% of the time`],
  ];
}

function describe(found, a, b, choices) {
  const seeds = (n) => (n > 1 ? `, the mean of ${n} seeds` : "");
  const interval = found.low === null ? "" : `, 95% interval ${signed(found.low)} to ${signed(found.high)}`;
  const facts = [
    ["A", found.mean_a.toFixed(4) + seeds(found.n_seeds_a)],
    ["B", found.mean_b.toFixed(4) + seeds(found.n_seeds_b)],
    ["Difference", signed(found.difference) + interval],
    casesFact(found, a, b, choices),
    ...testFacts(found),
  ];
  return [
    element("p", "verdict", verdictOn(found, a, b)),
    element("dl", "", ...facts.flatMap(([term, ...value]) => [element("dt", "", term), element("dd", "", ...value)])),
  ];
}

async function showComparison() {
  const choices = choicesIn("compare");
  const pairs = await piece(`pairs:${choices.metric}:${choices.scoring}`);
  if (address("compare", choices) !== address("compare", choicesIn("compare"))) return;
  const [a, b] = [RUNS.indexOf(choices.a), RUNS.indexOf(choices.b)];
  const found = a === b ? null : comparisonOf(pairs, a, b);
  const problem = a === b ? "Choose two different runs."
    : indexOfPair(pairs, a, b) < 0 ? "With so many runs, this page compares each only with the best ones. `crs compare` tests any pair."
    : "No case has this metric in both runs.";
  byId("comparison").replaceChildren(...(found ? describe(found, a, b, choices) : [element("p", "note", problem)]));
  byId("comparison").dataset.showing = Object.values(choices).join(" ");
}

view("leaderboard", showBoard);
view("compare", showComparison);
