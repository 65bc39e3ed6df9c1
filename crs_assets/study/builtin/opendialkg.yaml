# OpenDialKG's films and books (Moon et al., ACL 2019), in the field's usual cases and splits.
name: opendialkg

dataset:
  format: opendialkg
  graph:
    edges: pinned:ievalm/opendialkg/kg.json
    entities: pinned:ievalm/opendialkg/entity2id.json
    relations: pinned:ievalm/opendialkg/relation2id.json

models:
  pop: {backend: baseline, model: popularity}
  itemknn: {backend: baseline, model: itemknn}
  ease: {backend: baseline, model: ease}
  hybrid: {backend: baseline, model: hybrid}
