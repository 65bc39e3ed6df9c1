# The wordings on which the graph retriever was developed.
frames:
  - "Can you recommend a film {conditions}?"
  - "I'm looking for something {conditions}."
  - "Show me movies {conditions}."
  - "Any ideas for a movie {conditions}? Thanks!"
  - "Tonight I want to watch something {conditions}."
  - "List a few films {conditions}, please."
stated:
  director: ["directed by {value}", "by {value}", "from the director {value}", "that {value} made", "with {value} at the helm"]
  cast: ["starring {value}", "with {value} in it", "featuring {value}", "that has {value} in the cast", "in which {value} acts"]
  genre: ["in the {value} genre", "that counts as {value}", "with plenty of {value}", "of the {value} kind"]
  decade: ["from the {value}", "released in the {value}", "made in the {value}", "that came out during the {value}"]
hop:
  director: ["by whoever directed {film}", "from the director of {film}", "by the filmmaker behind {film}", "that shares its director with {film}"]
  lead: ["starring the lead of {film}", "with the star of {film}", "featuring whoever played the main part in {film}", "with {film}'s top-billed actor"]
  shared: ["with the actor who is in both {film} and {other}", "starring the person that {film} and {other} have in common"]
  decade: ["from the same decade as {film}", "made in the era of {film}", "from the decade in which {film} came out"]
mistaken:
  director:
    - "I loved {film}, which {wrong} directed. What else did its director make?"
    - "{wrong}'s {film} was great, and I want more from that director."
    - "I just saw {film}, directed by {wrong}. More from the same filmmaker, please."
  lead:
    - "{wrong} was wonderful as the lead in {film}. What else is that actor in?"
    - "I liked {film}, starring {wrong}, and would like more with its star."
  decade:
    - "{film} is my favourite film of the {wrong}. What else came out in its decade?"
    - "I enjoyed {film}, from the {wrong}. Suggest more from the same decade."
also:
  - "Ideally something {conditions}."
  - "It should be a film {conditions}."
interest:
  - "I can't get enough of {tastes}. What do fans of those enjoy?"
  - "My taste runs to {tastes}. What do people who share it watch?"
demographic:
  - "I'm {person}. What do people like me enjoy?"
  - "What would suit {person}? That's me."
