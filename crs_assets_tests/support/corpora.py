"""Invented dialogues in the layouts of DuRecDial 2.0 and of CPCD."""
# ruff: noqa: RUF001

import json

CHAT = "关于 明星 的 聊天", "Chat about stars"
FILM = "电影 推荐", "Movie recommendation"
SONG = "音乐 推荐", "Music recommendation"
STAR, NIGHT_TRAIN = ("林 小舟", "Mara Voss"), ("长夜 列车", "Mara Voss: Night Train")
TIDE = "潮汐   ( 现场版 )", "Tide Lantern (Live)"
STARS_IN = (STAR[0], "主演", NIGHT_TRAIN[0]), (STAR[1], "Stars", NIGHT_TRAIN[1])
CAST = (NIGHT_TRAIN[0], "主演", "林 小舟 周 远"), (NIGHT_TRAIN[1], "Stars", "Mara Voss Yuan Zhou")
SINGS = (STAR[0], "演唱", TIDE[0]), (STAR[1], "Sings", TIDE[1])
NO_FACT = (), ()
PLAN = (
    "[1] 关于 明星 的 聊天 ( 林 小舟 )-->[2] 电影 推荐 ( 长夜 列车 )-->[3] 音乐 推荐 ( 潮汐 )",
    "[1] Chat about stars(Mara Voss)-->[2] Movie recommendation(Mara Voss: Night Train)",
)
MESSAGES = [
    (("[1] 我 喜欢 林 小舟 。", "[1] I love Mara Voss."), CHAT, STAR, NO_FACT),
    # The list of topics lacks this film, as it lacks some in the corpus.
    (("[2] 推荐 《 长夜 列车 》 。", "[2] Try Mara Voss: Night Train."), FILM, FILM, STARS_IN),
    (("谁 主演 ？", "Does Mara Voss star in it?"), FILM, FILM, CAST),
    (("[3] 听听 《 潮汐 ( 现场版 ) 》 MV 。", "[3] Hear her Lamp of the Sea."), SONG, TIDE, SINGS),
    (("好 的", "OK"), SONG, TIDE, NO_FACT),
]
"""Each message's text, goal, topic and fact, in Chinese and in English."""


def write_lines(path, records):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records))
    return str(path)


def write_study(workspace, dataset):
    """Write a study of this dataset, and return its path."""
    models = {"pop": {"backend": "baseline", "model": "popularity"}}
    return str(workspace.folder / workspace.write(name="mine", dataset=dataset, models=models))


def durecdial_dialogue(language, seeker="A"):
    side = ("zh", "en").index(language)
    texts, goals, topics, facts = (
        [both[side] for both in of] for of in zip(*MESSAGES, strict=True)
    )
    return {
        "goal": PLAN[side],
        "user_profile": {("姓名", "Name")[side]: seeker, "Accepted movies": ["Salt Road"]},
        "conversation": texts,
        "goal_type_list": goals,
        "goal_topic_list": topics,
        "knowledge": [[fact] if fact and language == "zh" else fact for fact in facts],
    }


def write_durecdial(folder, n_seekers=20):
    """Write two dialogues of each seeker, and return the study's `dataset`."""
    seekers = [f"Seeker {chr(ord('A') + number)}" for number in range(n_seekers)] * 2
    return {"format": "durecdial"} | {
        key: write_lines(folder / f"{code}.txt", [durecdial_dialogue(code, s) for s in seekers])
        for key, code in (("chinese", "zh"), ("english", "en"))
    }


TRACKS = {
    "-a1": ("Winter Road", ["The Tin Owls"], "Frost", "c1"),
    "a2": ("Winter Road (Radio Edit)", ["The Tin Owls"], "Hits", "c1"),
    "b1": ("Winter Road", ["Ada Marsh", "Jo Lune"], "Thaw", "c2"),
    "d1": ("Glass Harbour", ["Ada Marsh"], "Thaw", "c3"),
    "d2": ("Paper Moth", ["Nils Brook"], "Dust", "c3"),
    "e1": ("Glass Harbour", ["Ada Marsh"], "Encore", "c4"),
}


def cpcd_dialogue(dialogue_id="x"):
    def turn(query, response, liked=(), disliked=()):
        said = {"user_query": query, "system_response": response}
        searched = {"search_queries": ["secret"], "search_results": [list(TRACKS)]}
        return said | searched | {"liked_results": [*liked], "disliked_results": [*disliked]}

    fields = "track_titles", "track_artists", "track_release_titles", "track_cluster_ids"
    return {
        "id": dialogue_id,
        "turns": [
            turn("I need songs for a long drive.", "Which artists do you like?"),
            turn("The Tin Owls, please.", "Here you go.", ["-a1", "a2"], ["b1"]),
            turn("Now something quiet.", "", ["d1", "d2"]),
        ],
        "tracks": {id: dict(zip(fields, track, strict=True)) for id, track in TRACKS.items()},
        "goal_playlist": ["-a1", "d1", "d2"],
    }


def write_cpcd(folder):
    """Write a few dialogues for each split, and return the study's `dataset`."""
    return {"format": "cpcd"} | {
        key: write_lines(folder / f"{key}.jsonl", [cpcd_dialogue(f"{key}{n}") for n in range(3)])
        for key in ("dialogues", "train_dialogues", "valid_dialogues")
    }
