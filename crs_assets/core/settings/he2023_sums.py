"""The SHA-256 sums of the files that He et al. (CIKM 2023) publish, by their paths."""

REPOSITORY = (
    "AaronHeee/LLMs-as-Zero-Shot-Conversational-RecSys/5a52caa19cd514f8d39811483c41e43107d5927f"
)
SUMS = {
    "data/inspired/entity2id.json": (
        "6ea0f59be9da55a78e2b48eff35928bf62a7232d143eb905d350ed38268583d2"
    ),
    "data/inspired/item_ids.json": (
        "6e300dc6b89ab483f1474ee550e94709cdbcd09354928546fa32dc3b48fe12c1"
    ),
    "data/inspired/test.jsonl": (
        "7b81199fcda6c71ac6efe15c7dc69c5dea43d164d0f05ee49a8015c5c8371bac"
    ),
    "data/reddit/entity2id.json": (
        "db5fdde42c425342bcc142f02607e3b3cee88e02bb6883d544691dc21a3eb0e4"
    ),
    "data/reddit/item_ids.json": (
        "cc2722bb27d10ace5e15fb84397d2115fb58f1e1a7f13f3fc7d85b0f466b43f4"
    ),
    "data/redial/entity2id.json": (
        "63353aca481bc9558b502f91cb98f6fa26438796fdd7e0bc06b5a1532126e8b5"
    ),
    "data/redial/item_ids.json": (
        "a36efa4ad81f487676e9861f25ec42166e72bfac6eab89500041b1c749ac1a08"
    ),
    "data/redial/test.jsonl": ("11e07db4b9178bd778669baf8be02aa4b3e20291cce6a3a89bc510dc9ecb063b"),
    "src/baize/general/intermediate/inspired/extracted.jsonl": (
        "44103c701b94502e0fd68ce3cd1d32ef3d5fc0e327d1a3c5775e71635262426b"
    ),
    "src/baize/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv": (
        "fc101e0ba6f59bdedec52feeff9a5b3ab51a50ac103a5cd3e66f48aba5415a02"
    ),
    "src/baize/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv": (
        "b67553a621dc935f0d763f441e48bb2ea1e47d27316a2b2e63aa63946e95521c"
    ),
    "src/baize/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv": (
        "8aaf98646cf212b290b2de041cdd4bbfb908099bc20bd141b94a9c3eece2c673"
    ),
    "src/baize/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv": (
        "26de5b430f43d487166b586252afef01e4eaee8e61b2b569e1ab46bd60bc01e0"
    ),
    "src/gpt-3.5-turbo/general/intermediate/inspired/extracted.jsonl": (
        "a2cc9ee79ed6da02fbb17a3ecc3e43622be6594f85bc516b269e9a6a3ff44079"
    ),
    "src/gpt-3.5-turbo/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv": (
        "02dd8035fd9bffde135d86fc53d7cfb436b92955556f33ef2ece3d32f6dc34ef"
    ),
    "src/gpt-3.5-turbo/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv": (
        "0ec45a49bd20a6ec06971fbe686992f9dd8df20599b2f9951253dea9c930f31c"
    ),
    "src/gpt-3.5-turbo/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv": (
        "9b4fe2b5f60d98eae56053ed3ce704b468a74d2fc3075d275a996341db7a4c74"
    ),
    "src/gpt-3.5-turbo/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv": (
        "e7aa6e4dc08df30492b38af8e60b752512c0e54b53ceb25684e975e9433d17ce"
    ),
    "src/gpt-4/general/intermediate/inspired/extracted.jsonl": (
        "69290afb72803a448ea610fad3c9d3221b0fd229e626fc14416562164a608832"
    ),
    "src/gpt-4/general/intermediate/reddit/filtered_False_exclude_seen_False/all.csv": (
        "32eef0ad8e3962697643a1bac8bad098cc9179e9a9b60665bc015bb583bea72c"
    ),
    "src/gpt-4/general/intermediate/reddit/filtered_False_exclude_seen_True/all.csv": (
        "e980265e6f7c97dc22e89b48083149c29a78bf2deda070dda0ced3b70160c5ee"
    ),
    "src/gpt-4/general/intermediate/reddit/filtered_True_exclude_seen_False/all.csv": (
        "2f18a666bcaeef8a7dc2c079ed4dab1395dd7572e60fc755b3351cbc93929987"
    ),
    "src/gpt-4/general/intermediate/reddit/filtered_True_exclude_seen_True/all.csv": (
        "db5b62f19741b1237655ca8e4d738ce1f27e22eb0c2a26c305f0590ceb7f4a05"
    ),
    "src/gpt-4/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv": (
        "26aae219ab7b150996c49cd5216fa76bc846fa33d20d352e2d27f45f9e5b927e"
    ),
    "src/gpt-4/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv": (
        "13aa17ba294b49011ded62c98ca902f8fc922e94b5b126c47fed69879f779c42"
    ),
    "src/gpt-4/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv": (
        "e9cd0b9e2b213459c0072d2d2aa505f26abb9b8151f8bef4e78870e05ab2df48"
    ),
    "src/gpt-4/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv": (
        "d60aa6cedca5baa3bb13e3249100030b367494b1061091f8022900cd88ef6f2a"
    ),
    "src/vicuna/general/intermediate/inspired/extracted.jsonl": (
        "7c233b26dfc00a369699cf042f9826f7205491ba23f2e7c51a68527e13ea5dca"
    ),
    "src/vicuna/general/intermediate/redial/filtered_False_exclude_seen_False/all.csv": (
        "9f1a0c7f9ab3625d912e00fd9d6f8cb3fea374db859d298c8f8f414399b798bf"
    ),
    "src/vicuna/general/intermediate/redial/filtered_False_exclude_seen_True/all.csv": (
        "d6a3664ae858f9bddf7ee03c7f0a83eb240381c34c70efd266ccf2e8adb8c9c9"
    ),
    "src/vicuna/general/intermediate/redial/filtered_True_exclude_seen_False/all.csv": (
        "84d5e7ef2c9786e7106d949f9e5d3f60b07dd75a64f82e5e0d28fe2a27d9f8a9"
    ),
    "src/vicuna/general/intermediate/redial/filtered_True_exclude_seen_True/all.csv": (
        "4bfc8c9ba03ff13b50be9a2f30886257aa43c70f7fd0e874c846c653e7c35157"
    ),
}
