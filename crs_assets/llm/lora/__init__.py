"""LoRA adapters: their training examples, their training, and unpacking published ones."""
