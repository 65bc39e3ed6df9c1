function simulatedMessage([role, round, text, items, namesTarget, steps], targets, titles) {
  const speaker = round ? { user: "Simulated user", assistant: "Pipeline" }[role] + ", round " + round
    : { user: "Seeker", assistant: "Recommender" }[role] + ", before the simulation";
  return element("div", `message ${role}${round ? "" : " real"}`,
    element("small", "", speaker), text || "(says nothing)",
    items.length ? titleList(items, titles, targets) : null,
    namesTarget ? element("p", "note", "This names a target.") : null,
    steps.length ? element("details", "", element("summary", "", "Steps"),
      ...steps.map((step) => element("p", "quiet", step))) : null);
}

// Shows the chosen case, or with a direction the next or the previous one with the chosen outcome.
async function showTranscript(direction = 0) {
  const [pipeline, outcome, chooser] = [byId("talk-pipeline").value, byId("talk-outcome").value, byId("talk-case")];
  const [{ titles }, all] = await Promise.all([piece("cases"), piece("simulation:" + pipeline)]);
  if (pipeline !== byId("talk-pipeline").value) return;
  const talks = all.filter((each) => outcome === "any" || each.succeeded === (outcome === "success"));
  const now = Math.max(talks.findIndex((each) => each.case >= Number(chooser.value)), 0);
  const shown = talks.at((now + direction) % talks.length);
  chooser.replaceChildren(...talks.map((each) => new Option(each.name, each.case, false, each === shown)));
  if (!shown) return byId("transcript").replaceChildren(element("p", "quiet", "No conversation ended so."));
  byId("transcript").replaceChildren(
    element("p", "", element("b", "", shown.succeeded ? "Found. " : "Not found. "),
      "Targets: " + shown.targets.map((item) => titles[item]).join("; ")),
    ...shown.messages.map((message) => simulatedMessage(message, shown.targets, titles)));
}

for (const id of ["talk-case", "talk-pipeline", "talk-outcome"]) byId(id).addEventListener("change", () => showTranscript());
byId("talk-previous").addEventListener("click", () => showTranscript(-1));
byId("talk-next").addEventListener("click", () => showTranscript(1));
showTranscript();
