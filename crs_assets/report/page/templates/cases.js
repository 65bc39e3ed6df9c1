// The browser of cases, with its filters.
function titleList(entries, titles, targets) {
  return element("ol", "", ...entries.map((entry) => {
    if (typeof entry === "string") return element("li", "unknown", entry);
    return element("li", targets.includes(entry) ? "hit" : "", titles[entry]);
  }));
}

function conversation(index, { cases, titles, attributes, flags, flagTitles }) {
  const shown = cases[index];
  const own = Object.keys(flags).filter((flag) => flagTitles[flag] && flags[flag].includes(index));
  const isTurn = document.body.dataset.protocol === "next-turn";
  const labels = { targets: "Targets", liked: isTurn ? "Mentioned" : "Liked", disliked: "Disliked", rejected: "Turned down" };
  const speakers = { user: "Seeker", assistant: "Recommender" };
  return [
    element("h3", "", `Case ${index}: dialogue ${shown.name} `, link(address("cases", choicesIn("cases")), "Link to this case")),
    ...shown.messages.map(([role, text]) => element("p", "message " + role, element("small", "", speakers[role]), text)),
    ...Object.entries(labels).filter(([key]) => shown[key].length).map(([key, label]) =>
      element("p", "", element("b", "", label + ": "), shown[key].map((item) => titles[item]).join("; "))),
    ...shown.targets.filter((item) => attributes[item]).map((item) => element("p", "quiet", `${titles[item]} | ${attributes[item]}`)),
    ...own.map((flag) => element("p", "note", link("#audit-" + flag, flagTitles[flag]))),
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

function step(taken, titles, targets) {
  const facts = [taken.used, taken.outcome === "ok" ? null : taken.outcome,
    taken.nItems && `${taken.nItems} ${taken.nItems === 1 ? "item" : "items"}`,
    taken.tokens && `${taken.tokens[0]} + ${taken.tokens[1]} tokens`, taken.cost && `$${taken.cost.toPrecision(2)}`];
  const texts = { Input: taken.input, Output: taken.output, Notes: taken.notes };
  const items = taken.items ? titleList(taken.items, titles, targets) : null;
  taken.values?.forEach((value, at) => value === null || items.children[at].append(`: ${value}`));
  return element("li", "", element("details", "",
    element("summary", "", element("b", "", taken.step), " ", element("small", "quiet", facts.filter(Boolean).join(", "))),
    ...Object.entries(texts).filter(([, text]) => text).flatMap(([name, text]) => [element("small", "", name), element("pre", "", text)]),
    items,
    taken.nItems > taken.items?.length ? element("p", "quiet", `The first ${taken.items.length} are shown.`) : null));
}

function answer(run, label, index, scoring, { cases, titles, flagTitles }) {
  const shown = cases[index];
  const flags = Object.keys(run.flags).filter((flag) => run.flags[flag].includes(index));
  const lists = SCORINGS.slice(0, SCORINGS.indexOf(scoring) + 1).map((each) => run.lists[each][index]);
  const entries = lists.findLast((list) => list !== 0);
  const misses = scoring === MAIN.scoring ? run.misses[index] ?? [] : [];
  const [status, text, steps] = [run.statuses[index], run.texts[index], run.steps[index]];
  return element("article", "answer",
    element("h3", "", label, element("span", "", `${MAIN.metric.split("@")[0]} ${run.scores[scoring][index]?.toFixed(2) ?? "–"}`)),
    run.nSeeds > 1 ? element("p", "quiet", `This is the first of ${run.nSeeds} seeds.`) : null,
    status === "ok" ? null : element("p", "note", "Status: " + status),
    entries.length ? titleList(entries, titles, shown.targets) : element("p", "quiet", "The list is empty."),
    ...misses.map(([item, cause]) => element("p", "quiet", `Missed ${titles[item]}: ${cause}`)),
    ...flags.map((flag) => element("p", "quiet", link("#audit-" + flag, flagTitles[flag]))),
    steps ? element("details", "steps", element("summary", "", `Steps: ${steps.length}`),
      element("ol", "", ...steps.map((taken) => step(taken, titles, shown.targets)))) : null,
    text ? element("details", "", element("summary", "", "As written"), element("pre", "", text)) : null);
}

async function runOf(key) {
  if (!key) return null;
  const [model, pool] = key.split(":");
  return { ...(await piece("pool:" + pool)).runs.find((run) => run.model === model), pool };
}

// Gathers all that the choices ask for, and the numbers of the cases that pass the filters.
async function chosenCases() {
  const choices = choicesIn("cases");
  const [all, pool, hit, missed] = await Promise.all(
    [piece("cases"), piece("pool:" + choices.pool), runOf(choices.hit), runOf(choices.missed)]);
  if (address("cases", choices) !== address("cases", choicesIn("cases"))) return chosenCases();
  const runs = pool.runs.filter((run) => !choices.model || run.model === choices.model);
  const flagged = choices.flag && new Set(all.flags[choices.flag] ?? runs.flatMap((run) => run.flags[choices.flag]));
  const inSlice = choices.slice && new Set(all.slices[choices.slice]);
  const sought = choices.text.trim().toLowerCase();
  const hasText = (each) => [each.name, ...each.messages.map(([, text]) => text), ...each.targets.map((item) => all.titles[item])]
    .some((text) => text.toLowerCase().includes(sought));
  // A case that does not have the metric is neither a hit nor a miss.
  const outcome = (run, index) => run.hits[`${choices.metric}:${choices.scoring}`][index];
  const fitting = [...all.cases.keys()].filter((index) =>
    (!flagged || flagged.has(index)) && (!inSlice || inSlice.has(index)) && (!hit || outcome(hit, index) === 1)
    && (!missed || outcome(missed, index) === 0) && (!sought || hasText(all.cases[index])));
  return { choices, all, pool, runs, fitting, named: [hit, missed].filter(Boolean) };
}

function matchesText(index, fitting, nCases) {
  if (!Number.isInteger(index) || index < 0 || index >= nCases) return `There is no such case. They are numbered from 0 to ${nCases - 1}.`;
  if (fitting.length === nCases) return "";
  if (!fitting.length) return "No case fits the filters.";
  const place = fitting.includes(index) ? `This is number ${fitting.indexOf(index) + 1}` : "This one does not";
  return `Cases that fit: ${fitting.length}. ${place}, and the arrows go through them.`;
}

// `choose` picks the case to show, given the present one and those that fit.
async function showCase(choose) {
  const { choices, all, pool, runs, fitting, named } = await chosenCases();
  const index = choose(Number(choices.case), fitting);
  byId("matches").textContent = matchesText(index ?? 0, fitting, all.cases.length);
  byId("shown").replaceChildren();
  byId("shown").dataset.showing = `${index} ${choices.pool} ${choices.scoring}`;
  if (!all.cases[index]) return;
  byId("case").value = index;
  const others = runs.filter((run) => !named.some((each) => each.model === run.model && each.pool === choices.pool));
  const label = (run) => (run.pool && run.pool !== choices.pool ? `${run.model} on ${run.pool}` : run.model);
  const answers = [...named, ...others].map((run) => answer(run, label(run), index, choices.scoring, all));
  if (!runs.length) answers.push(element("p", "note", `${choices.model} has no run on the pool ${choices.pool}.`));
  byId("shown").append(
    element("div", "", ...conversation(index, all), candidates(pool.candidates[index], all.cases[index], all.titles)),
    element("div", "answers", ...answers));
}

// A case that is asked for by number is shown whatever the filters say.
view("cases", (set) => showCase((now, fitting) => (set.includes("case") || fitting.includes(now) ? now : fitting[0])));

const STEPS = {
  previous: (now, fitting) => fitting.findLast((index) => index < now) ?? fitting.at(-1),
  next: (now, fitting) => fitting.find((index) => index > now) ?? fitting[0],
};
for (const [id, choose] of Object.entries(STEPS)) {
  byId(id).addEventListener("click", () => showCase(choose).then(() => remember("cases")));
}
