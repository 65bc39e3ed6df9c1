# INSPIRED on the field's catalogue: the 1,123 films of the corpus that are linked to DBpedia.
name: inspired_1123
extends: inspired_801

dataset:
  catalog: pinned:he2023/data/inspired/entity2id.json
  items: pinned:he2023/data/inspired/item_ids.json
  metadata: null
