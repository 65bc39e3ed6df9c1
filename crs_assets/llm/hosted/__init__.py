"""Language models behind a server: through LiteLLM, on vLLM, or on llama.cpp."""
