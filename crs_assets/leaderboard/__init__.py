"""The leaderboard: systems' ranked lists, which are kept so that nobody has to train them again."""

from crs_assets.study.subjects import Subject

SUBJECT = Subject((), study="study:LeaderboardStudy")
