"""KBRD (Chen et al., EMNLP 2019), which recommends from the entities of a conversation."""
