"""The published files that studies can name, each pinned to a commit and a checksum."""

import os
from dataclasses import dataclass

from crs_assets.core.settings import he2023_sums, tau_rec_sums

_GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Pin:
    remote: str
    """The repository, the commit and the path."""
    sha256: str | None = None
    git_blob: str | None = None
    """Git's id of the download, for a file whose SHA-256 is not known."""
    member: str | None = None
    """The file's name inside the download, if that is a zip file."""
    parses_to: str | None = None
    """A hash of the parsed content, for a file whose copies differ in their bytes."""
    n_records: int = 0
    """The number of JSON records in the file, which is checked where no checksum of it is known."""
    is_piece: bool = False
    """Whether the file is one piece of an archive, whose checksum covers only the whole."""
    citations: tuple[str, ...] = ()
    """The keys of the papers that a study which reads the file should cite."""

    @property
    def url(self) -> str:
        return f"{_GITHUB}/{self.remote}"

    @property
    def download_url(self) -> str:
        return f"{(os.environ.get('CRS_MIRROR') or _GITHUB).rstrip('/')}/{self.remote}"


_OF_REDIAL, _OF_INSPIRED = ("li2018redial",), ("hayati2020inspired",)
_OF_OPENDIALKG = "moon2019opendialkg", "wang2023ievalm"
_OF_THE_ARCHIVE = ("kapetanovic2026stability",)


def _of_he2023(path: str) -> tuple[str, ...]:
    """Cite He et al. for one of their files, and the dataset that it is made from."""
    dataset = _OF_REDIAL if "redial" in path else _OF_INSPIRED if "inspired" in path else ()
    return "he2023zeroshot", *dataset


def _in_redial_zip(member: str, parses_to: str | None = None, n_records: int = 0) -> Pin:
    remote = "ReDialData/website/27ae7ac0c212af62ca6b873cd5f08a469eda411e/redial_dataset.zip"
    blob = "ea92d9c739ea95537fa6a193ae863ac86df62f63"
    return Pin(
        remote,
        git_blob=blob,
        member=member,
        parses_to=parses_to,
        n_records=n_records,
        citations=_OF_REDIAL,
    )


_INSPIRED = "sweetpeach/Inspired/782d7c1845d11f75d2542809c7f2a51b63ef0304/data/dialog_data"
_IEVALM = "RUCAIBox/iEvaLM-CRS/162e2f442fb0799550af587dce0285a2d5ca897f/data"
_DBPEDIA = "zxd-octopus/VRICR/c7f7cc5dcda884c463140d5c1a928f332b563620/data/Redial_c2"
_FACE = "informagi/face/cd4b3f7bcf0c99020e0f4ebc1a3d331220a8953d/dataset"
_DURECDIAL = "huyquangdao/RTCP/8ac92060fab0d779f66c17b5822146ef02e84c79/data/DuRecDial/data"
_CPCD = "google-research-datasets/cpcd/db633b012aa9607598cd635db9e7f7623e812767/data"
_ARCHIVE = "infobip/crs-performance/4e97d1f17e16a5341c8217be495eb88f952752c0"
_ARCHIVE_SUMS = {
    "data/output/evaluation_results_20260226_131313.parquet": (
        "2f09474e363c4d9210609ae4e76e63021acc1738f50decfe4afd73e1746ca212"
    ),
    "data/output/evaluation_results_20260226_153912.parquet": (
        "f3caafc87658ee01beb9e0bed275a738a230ca354ffc11e20018d9889a31db15"
    ),
    "data/output/evaluation_results_20260601_151356.parquet": (
        "73ce143833f801ff1c4cf9908b8040f00e1fbfe9c6ef634c07a3754a061d1353"
    ),
    "data/output/evaluation_results_rq3_20260604_082433.parquet": (
        "79aef1a9829011958b0d912d04dd052e370699a8ae16556929cc7ad8fce2eee6"
    ),
    "data/output/evaluation_results_rq3_20260604_090002.parquet": (
        "aa5c6bfd516b56220cecd156bbe334eb4059752bf5b022c842a1eebc2d187bd9"
    ),
    "data/output/stability_results_20260602_155232.parquet": (
        "b57300e069b16d413e1be53c39426fe0fe7932e09498b3ca8cadf073f158a076"
    ),
    "data/output/stability_results_20260602_231143.parquet": (
        "1c0861a3eb01785e83ebb156f585f35e45cd668db99b450381812f380abe2ac4"
    ),
    "data/processed/movies_metadata_tmdb.csv": (
        "e381255d4183789ca850376e55f47ad8992207f7ab885df78e2b4a46117fb8dd"
    ),
    "data/processed/test_prompt_examples_c0_r10.jsonl": (
        "178a979eade0769e102fcff0c5edeed8c60aee77c6b2213f09767e7e87baba1e"
    ),
    "data/processed/test_prompt_templates.jsonl": (
        "47ff1e15ea01628379143d9e78fd501843ba57f61cd70c746e45362d55953f31"
    ),
    "data/processed/test_prompt_templates_zero_shot.jsonl": (
        "1bd32e648d5edcad6595d241df374bae12f83779ae6dc753b717bd4b295e228c"
    ),
    "data/recbole/redial/evaluation_targets.json": (
        "85f4a0901be02b3315f8f2ffeb6655f8ec826b1f05f9dc5055b07d72ff527b49"
    ),
    "data/recbole/redial/redial.train.inter": (
        "dcacb115df1a0ab7c3d8ac7025d146b7b79c38632c804583ae8eb3a1c23ddd67"
    ),
    "data/recbole/final_models/BPR.pth": (
        "6b87136d68e1833090e38145e6c16c14d7c7c3a6a22a736379bca2bc3ffa53ed"
    ),
    "data/recbole/final_models/LightGCN.pth": (
        "d930451c690692a2f9ad5cc43cc4f51a64ad816537f117353efa2053ef212150"
    ),
    "data/recbole/final_models_seq/GRU4Rec.pth": (
        "5884f5c309c46d5af577d37256b1b129d77479181a8316967ae8250fdd10c263"
    ),
    "data/recbole/final_models_seq/NARM.pth": (
        "56155577a13184bc6fd67c40121c58762cf4411b066315452da91c0cf18086e0"
    ),
    "data/recbole/final_models_seq/SASRec.pth": (
        "41891f8f1ddcda7402d3dd9fd00491bf508086056a4b79fb5fafe93f6efd9598"
    ),
    "data/recbole/final_models_seq/SRGNN.pth": (
        "e323677c9c29c60bdfbd03f8a11ed2495ae4fd83b6ba96ce868dbb7a7de57e13"
    ),
    "data/recbole/redial/redial.test.inter": (
        "5c817312373d30944ae31dda7339c935085fd647670fa211e1c90654edcd3b75"
    ),
    "data/recbole/redial/redial.valid.inter": (
        "96645c5d3c20701097b5fe8f62fa1f1a0466b2c4aeb7852721616fd62df53d0e"
    ),
    "data/recbole/redial_seq/redial_seq.test.inter": (
        "9379eff097970b412c8e87868a5bcdfc8930f59ed2baa6f26e33d1afb312cdc6"
    ),
    "data/recbole/redial_seq/redial_seq.train.inter": (
        "3c6de1ba26f77a835316f26ac7eb2cc2e713ab2b38f4a9d4f277204bbb16bc73"
    ),
    "data/recbole/redial_seq/redial_seq.valid.inter": (
        "4993c6f598472c7a410f2070fc054c771fe83469b4c30100e9c2120c0207bed1"
    ),
}

PINS = {
    "redial/movies_with_mentions.csv": _in_redial_zip(
        "movies_with_mentions.csv",
        "27874426d0f44340752d0adff766dfcd1950dc4f3b51557a4f21012b0d892635",
    ),
    "redial/test_data.jsonl": _in_redial_zip(
        "test_data.jsonl", "112caa50632f3589489c555fd9a6f39b3eeb810d5a805a56f69746fcab8ef8e6"
    ),
    "redial/train_data.jsonl": _in_redial_zip("train_data.jsonl", n_records=10_006),
    "redial-train-sample/train_sample.jsonl": Pin(
        "Lancelot39/KGSF/a10c02cf31dd70d55e972c9ad046df16886f88e1/data/valid_data.jsonl",
        "037d2be6bd375e1869dda26375523067c7e997b4aa9826825793ad7e4978a88c",
        citations=_OF_REDIAL,
    ),
    "ievalm/opendialkg/id2info.json": Pin(
        f"{_IEVALM}/opendialkg/id2info.json",
        "a8ce8de8c957a1d339c80ff548e13eb32a66ee639243f67bc479ce09ad1c299e",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/opendialkg_eval/test_data_processed.jsonl": Pin(
        f"{_IEVALM}/opendialkg_eval/test_data_processed.jsonl",
        "055eb9481823517099f0109929ea640662d58287af708e99983d9b97e2ce51a4",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/opendialkg_eval/train_data_processed.jsonl": Pin(
        f"{_IEVALM}/opendialkg_eval/train_data_processed.jsonl",
        "472243b8c12c8e1eb44598d094e8b6e03a148ce13dc3f58ea9b323ba4ed27018",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/opendialkg_eval/valid_data_processed.jsonl": Pin(
        f"{_IEVALM}/opendialkg_eval/valid_data_processed.jsonl",
        "21bbf814ad76f36f058678b1bf4e9a77ca01ca00766bd8eb39780d1163f74bd2",
        citations=_OF_OPENDIALKG,
    ),
    "redial-graph/dbpedia_subkg.json": Pin(
        f"{_DBPEDIA}/dbpedia_subkg.json",
        "efe60b68c84ca516fa8b9f37b303e98dd216febc94a95c2e812c95dfafadc9bb",
        citations=("auer2007dbpedia",),
    ),
    "redial-graph/entity2id.json": Pin(
        f"{_DBPEDIA}/entity2id.json",
        "6ac542fa3894cc95a200e9755145a33f839a73ea8aa4ab64e691fa8482a1dc79",
        citations=("auer2007dbpedia",),
    ),
    "redial-graph/id2entity.jsonl": Pin(
        f"{_DBPEDIA}/id2entity.jsonl",
        "5ed966ade6c60fdac02396877d10f2c22e3b802032cc8b6e823de86880a92f42",
        citations=("auer2007dbpedia",),
    ),
    "conceptnet/conceptnet_one_hop_edges.txt": Pin(
        "ShupeiLi/KGSF/bc706b4c908b3561018d1ed7775ccda778c5f35e/conceptnet_one_hop_edges.txt",
        "dfd5c8f9eb8cf05d6633edffc985f8215f8be1796cad3722cda53c5ac7058180",
        citations=("speer2017conceptnet",),
    ),
    "ievalm/opendialkg/entity2id.json": Pin(
        f"{_IEVALM}/opendialkg/entity2id.json",
        "394e2e101463052c6b41f14d87b1420f936528c6f81ed50c22388c51fcda4e81",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/opendialkg/kg.json": Pin(
        f"{_IEVALM}/opendialkg/kg.json",
        "7bb2ab8d4ba6906d2f1a15b26c7a74ddc9d4cc1ddeb02cfa29ec2f5977fecb4d",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/opendialkg/relation2id.json": Pin(
        f"{_IEVALM}/opendialkg/relation2id.json",
        "0722a517e68359d28182b897282fdefd9ceced47da315ad934f8f298a41a76e1",
        citations=_OF_OPENDIALKG,
    ),
    "ievalm/redial/id2info.json": Pin(
        f"{_IEVALM}/redial/id2info.json",
        "7bdfe9a9c7f1b4d59aa9a5aeba0029071fd5a7232b61c8257212a335ffe424f7",
        citations=("wang2023ievalm",),
    ),
    "books/book_crossing.zip": Pin(
        "caserec/Datasets-for-Recommender-Systems/4180b4dc4103452c591a1718560d29bdf1f48540/"
        "Processed%20Datasets/BookCrossing/book_crossing.zip",
        "a796eb89e3200a91eb48161079a9abbba0a8e89e1df27bfbd63d8f6b2f7927d8",
        citations=("ziegler2005bookcrossing",),
    ),
    "books/book_genres.csv": Pin(
        "Pradyumna-Chacham/goodbooks-recommender/7656743c1cd8085c4334c61016ba1b460970a7b2/"
        "data/book_genres.csv",
        "64494876b6ac4ffada40f38042a0564ef3491e9b84d35d5f00095c75ee5e483c",
        citations=("zajac2017goodbooks",),
    ),
    "books/books.csv": Pin(
        "zygmuntz/goodbooks-10k/6dd165b555a7b47b2dd36743a425776e641ff50c/books.csv",
        "4d21d0e0433128657c752e3a3d0405ac0ec11675d6c70c64cb0abf4ab1acb76a",
        citations=("zajac2017goodbooks",),
    ),
    "inspired/dev.tsv": Pin(
        f"{_INSPIRED}/dev.tsv",
        "15a955be002222ba9e95f886802e06a91fb5e457f8a25deae3e7908d58faa947",
        citations=_OF_INSPIRED,
    ),
    "inspired/test.tsv": Pin(
        f"{_INSPIRED}/test.tsv",
        "a10f63ff26045158460730d4829ffba74bee86fb744d9f48c1c1c511ef609993",
        citations=_OF_INSPIRED,
    ),
    "inspired/train.tsv": Pin(
        f"{_INSPIRED}/train.tsv",
        git_blob="e6044150da12d630d9cd5d40ca2ec36c498f20a6",
        citations=_OF_INSPIRED,
    ),
    "inspired-train/train_data_dbpedia.jsonl": Pin(
        "BitbanChou/LLMKB/d9250756a46e3cd46883cf49b192d1a63e539a17/"
        "data/inspired/train_data_dbpedia.jsonl",
        "f185878d61f4cf95036711612befbec2e587b42fcb7bf855fba3af08016e7743",
        citations=_OF_INSPIRED,
    ),
    "crsarena-dial/crs_arena_dial_open.json": Pin(
        "iai-group/crsarena-dial/dd7f4e7dd3bcb93673d0711632135de84d3b6d91/"
        "data/crs_arena_dial_open.json",
        "59afb9531a4b7c632c9366e5d169f33cfea655b4b4d1012da0a44374cc0891cf",
    ),
    "face/crs_arena_eval.json": Pin(
        f"{_FACE}/crs_arena_eval.json",
        "c4432965afc6654b1f1b73431cd567f5d9dd44d0e43f680f1652053f104e74e5",
        citations=("joko2026face", "bernard2025arena"),
    ),
    "face/face_run.json": Pin(
        f"{_FACE}/run/face_run.json",
        "29e896b4b0aeefa732ba5010afb749adfc6b98f2518a71fc890066ff8dd518a1",
        citations=("joko2026face",),
    ),
    "durecdial2/zh_dev.txt": Pin(
        f"{_DURECDIAL}/zh_dev.txt",
        "b6a6a6094ec60d11f25635759d927145323b660d077d25f3f881d54e7f0cd306",
        citations=("liu2021durecdial",),
    ),
    "durecdial2/en_dev.txt": Pin(
        f"{_DURECDIAL}/en_dev.txt",
        "d908f824210fbb477979dc7052c040473aebe3fb1d9004bc18290b3e6ab2e373",
        citations=("liu2021durecdial",),
    ),
    "cpcd/cpcd_v1.dialogs.dev.val.jsonl": Pin(
        f"{_CPCD}/cpcd_v1.dialogs.dev.val.jsonl",
        "68010bed4fcfc97302f97bfca418e1d0175a67e418e9ab9568717e9a755dec4c",
        citations=("chaganty2023cpcd",),
    ),
    "he2023/data/reddit/test.jsonl": Pin(
        f"{he2023_sums.REPOSITORY}/data/reddit/test.jsonl",
        n_records=9_410,
        citations=("he2023zeroshot",),
    ),
    **{
        f"he2023/{path}": Pin(
            f"{he2023_sums.REPOSITORY}/{path}", sha256, citations=_of_he2023(path)
        )
        for path, sha256 in he2023_sums.SUMS.items()
    },
    **{
        f"tau-rec/{path}": Pin(
            f"{tau_rec_sums.FOLDER}/{path}", sha256, citations=("narasimhan2026",)
        )
        for path, sha256 in tau_rec_sums.SUMS.items()
    },
    **{
        f"crs-performance/{piece}": Pin(
            f"{_ARCHIVE}/{piece}", is_piece=True, citations=_OF_THE_ARCHIVE
        )
        for piece in (f"models/Qwen2.5-7B-Instruct-FT.tar.gz.part-{n:02}" for n in range(2))
    },
    **{
        f"crs-performance/{path}": Pin(f"{_ARCHIVE}/{path}", sha256, citations=_OF_THE_ARCHIVE)
        for path, sha256 in _ARCHIVE_SUMS.items()
    },
}
