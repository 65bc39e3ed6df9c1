"""The figures of tau-rec's leaderboard, for its current policy (the cohort `g1`)."""

CITE = "narasimhan2026"
SOURCE = "LEADERBOARD.md in nbharaths/tau-rec at commit d3344e6, cohort g1"
TRIES = (1, 2, 4)
"""The values of k for which pass^k is reported."""
LEADERBOARD = {
    "DeepSeek V4 Flash, high thinking": (0.604, 0.494, 0.383),
    "DeepSeek V4 Flash": (0.567, 0.419, 0.283),
    "GPT-5.4, medium thinking": (0.533, 0.450, 0.400),
    "GPT-5 mini": (0.396, 0.289, 0.183),
    "Qwen3-32B": (0.350, 0.242, 0.133),
    "Gemini 2.5 Flash": (0.308, 0.219, 0.150),
}
"""Each agent's pass^k for the `TRIES`, with gpt-5-mini as the person."""
