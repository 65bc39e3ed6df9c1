// The leaderboard and the comparison of two runs. Every pair was tested when the page was written.
const nameOfRun = (index) => byId("compare-a").options[index].text;

// The pairs are stored with the better-placed run as A, in the order 0-1, 0-2, …, 1-2, …
function comparisonOf(pairs, a, b) {
  const [first, second] = [Math.min(a, b), Math.max(a, b)];
  const at = first * RUNS.length - (first * (first + 1)) / 2 + second - first - 1;
  const found = Object.fromEntries(Object.entries(pairs.fields).map(([name, values]) => [name, values[at]]));
  if (!found.verdict) return null;
  return a < b ? found : {
    ...found, difference: -found.difference, low: -found.high, high: -found.low,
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
    row.classList.toggle("alike", found?.verdict !== "shown");
    cell.dataset.value = found ? found.p_holm : 2;
    cell.replaceChildren(found
      ? link(address("compare", { a: RUNS[best], b: RUNS[run], scoring }), pValue(found.p_holm, 2))
      : element("b", "", "best"));
  }
  board.dataset.showing = `${pool} ${scoring}`.trim();
}

function verdictOn(found, pairs, a, b) {
  const short = [a, b].filter((run) => pairs.tooShort[run]).map(nameOfRun).join(" and ");
  const better = nameOfRun((found.low > 0 || found.difference > 0) !== pairs.lowerIsBetter ? a : b);
  return TESTING.verdicts[short ? "unfair" : found.verdict]
    .replace("{better}", () => better).replace("{short}", () => short);
}

function describe(found, pairs, a, b, scoring) {
  const seeds = (n) => (n > 1 ? `, the mean of ${n} seeds` : "");
  const test = Math.max(found.n_seeds_a, found.n_seeds_b) > 1 ? "t-test over dialogues and seeds" : "Wilcoxon test";
  const cases = (hit, missed, text) =>
    link(address("cases", { pool: RUNS[hit].split(":")[1], scoring, hit: RUNS[hit], missed: RUNS[missed] }), text);
  const facts = [
    ["A", found.mean_a.toFixed(4) + seeds(found.n_seeds_a)],
    ["B", found.mean_b.toFixed(4) + seeds(found.n_seeds_b)],
    ["Difference", `${signed(found.difference)}, 95% interval ${signed(found.low)} to ${signed(found.high)}`],
    ["p-value", `${pValue(found.p_value, 3)} (two-sided ${test}); ${pValue(found.p_holm, 3)} corrected for ${found.n_tests} pairs`],
    ["Cases", `Of ${found.n_cases}, A wins ${found.wins}, ties ${found.ties} and loses ${found.losses}. See those where `,
      cases(a, b, "A hit and B missed"), ", or ", cases(b, a, "B hit and A missed"), "."],
    ["Detectable", found.detectable === null ? "unknown, since the differences do not vary"
      : `${found.detectable.toFixed(4)} is the smallest true difference that this test would find ${100 * TESTING.power}% of the time`],
  ];
  return [
    element("p", "verdict", verdictOn(found, pairs, a, b)),
    element("dl", "", ...facts.flatMap(([term, ...value]) => [element("dt", "", term), element("dd", "", ...value)])),
  ];
}

async function showComparison() {
  const choices = choicesIn("compare");
  const pairs = await piece(`pairs:${choices.metric}:${choices.scoring}`);
  if (address("compare", choices) !== address("compare", choicesIn("compare"))) return;
  const [a, b] = [RUNS.indexOf(choices.a), RUNS.indexOf(choices.b)];
  const found = a === b ? null : comparisonOf(pairs, a, b);
  const problem = a === b ? "Choose two different runs." : "No case has this metric in both runs.";
  byId("comparison").replaceChildren(...(found ? describe(found, pairs, a, b, choices.scoring) : [element("p", "note", problem)]));
  byId("comparison").dataset.showing = Object.values(choices).join(" ");
}

view("leaderboard", showBoard);
view("compare", showComparison);
