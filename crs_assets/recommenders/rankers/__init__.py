"""Rankers: the systems on the leaderboard, one for each `backend` of a study."""
