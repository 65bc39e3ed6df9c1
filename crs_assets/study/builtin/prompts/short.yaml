# As few tokens as will do, since a CPU reads them slowly.
messages:
  - role: system
    content: List the best candidates, numbered.
  - role: user
    content: |
      {{ messages[0].content }}
      {% for title in candidates %}
      {{ title }}
      {% endfor %}
