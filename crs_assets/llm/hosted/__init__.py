"""Language models behind a server: through LiteLLM, or on vLLM."""
