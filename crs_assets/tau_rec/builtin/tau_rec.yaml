# tau-rec's 60 tasks, with two scripted agents and the rule-based person. It needs no key.
name: tau_rec
dataset:
  format: tau-rec
report: true

tau_rec:
  repeats: 4
  agents:
    never-asks: {class: "crs_assets.tau_rec.scripted:NeverAsks"}
    asks-and-learns: {class: "crs_assets.tau_rec.scripted:AsksAndLearns"}
