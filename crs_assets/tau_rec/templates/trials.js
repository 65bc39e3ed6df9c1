// One tool call. Its result is written out only when it is opened, since a trial may have hundreds.
function toolCall([name, given, result, outcome], results) {
  const call = element("details", "quiet", element("summary", "",
    element("code", "", `${name}(${given})`), outcome === "error" ? " (error)" : null));
  const show = () => call.append(element("pre", "", JSON.stringify(JSON.parse(results[result]), null, 1)));
  call.addEventListener("toggle", show, { once: true });
  return call;
}

function trialMessage([role, text, calls], place, results) {
  const speaker = role === "user" ? "Person" : place ? "Agent" : "Agent's fixed greeting";
  return element("div", `message ${role}`, element("small", "", speaker),
    ...calls.map((call) => toolCall(call, results)), text || "(says nothing)");
}

function trialFacts(trial, task) {
  const ending = {
    recommended: "It recommended " + trial.titles.join(", then "),
    abstained: "It abstained",
    timeout: "It timed out at the limit of " + trial.limit,
  }[trial.stop_reason];
  const facts = {
    Outcome: `${trial.reward ? "Success" : "Failure"}. ${ending}.`,
    Task: `${task.difficulty}, ${task.complexity}${task.is_impossible ? ", and no film meets it" : ""}`,
    Conditions: task.conditions.join("; "),
    Services: task.services.join(", ") || "any",
    "Broken conditions": trial.broken_conditions.join("; "),
    "Broken rules": trial.broken_rules.join(", "),
  };
  return element("dl", "", ...Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

// Shows the chosen trial, or with a direction the next or the previous one with the chosen outcome.
async function showTrial(direction = 0) {
  const [agent, outcome, chooser] = [byId("trial-agent").value, byId("trial-outcome").value, byId("trial-case")];
  const [tasks, { trials, results }] = await Promise.all([piece("tau-tasks"), piece("tau:" + agent)]);
  if (agent !== byId("trial-agent").value) return;
  const fits = (each) => ["any", each.reward ? "success" : "failure", each.stop_reason].includes(outcome);
  const places = [...trials.keys()].filter((place) => fits(trials[place]));
  const now = Math.max(places.findIndex((place) => place >= Number(chooser.value)), 0);
  const shown = places.at((now + direction) % places.length);
  chooser.replaceChildren(...places.map((place) =>
    new Option(`${trials[place].task_id}, repeat ${trials[place].repeat}`, place, false, place === shown)));
  if (shown === undefined) return byId("transcript").replaceChildren(element("p", "quiet", "No trial ended so."));
  const trial = trials[shown];
  byId("transcript").replaceChildren(trialFacts(trial, tasks[trial.case_index]),
    ...trial.said.map((message, place) => trialMessage(message, place, results)));
}

for (const id of ["trial-case", "trial-agent", "trial-outcome"]) byId(id).addEventListener("change", () => showTrial());
byId("trial-previous").addEventListener("click", () => showTrial(-1));
byId("trial-next").addEventListener("click", () => showTrial(1));
showTrial();
