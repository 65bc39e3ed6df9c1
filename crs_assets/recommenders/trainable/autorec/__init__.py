"""ReDial's own recommender (Li et al., NeurIPS 2018): a sentiment classifier and an autoencoder."""
