# As few tokens as will do, since a CPU reads them slowly. Without the example, an untuned small
# model seldom names a candidate, and GRPO has no better answer to move towards.
messages:
  - {role: system, content: Pick one.}
  - {role: user, content: "Spies?\nEmma (1815)\nDr. No (1958)"}
  - {role: assistant, content: 1. Dr. No (1958)}
  - role: user
    content: |
      {{ messages[0].content }}
      {{ candidates | join("\n") }}
