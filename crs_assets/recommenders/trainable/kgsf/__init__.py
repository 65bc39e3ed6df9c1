"""KGSF (Zhou et al., KDD 2020), which fuses a graph of entities with a graph of words."""
