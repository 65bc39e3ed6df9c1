# OpenDialKG's films and books (Moon et al., ACL 2019), in the field's usual cases and splits.
name: opendialkg
dataset: {format: opendialkg}

models:
  pop: {backend: baseline, model: popularity}
  itemknn: {backend: baseline, model: itemknn}
  ease: {backend: baseline, model: ease}
  hybrid: {backend: baseline, model: hybrid}
