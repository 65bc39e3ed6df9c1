"""UniCRS (Wang et al., KDD 2022), which learns prompts for a frozen language model."""
