import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    calibration,
    chat,
    growth,
    judges,
    large_studies,
    live,
    llama_cpp,
    neural,
    real_requests,
    recommending,
    requests,
    scale,
    scoring,
    simulation,
    studies,
    titles,
    understanding,
)

BENCHMARKS = {
    each.__name__: each
    for each in (
        studies.startup,
        studies.paper,
        scoring.scoring,
        calibration.calibration,
        growth.growth,
        studies.demo,
        large_studies.scale_tenth,
        large_studies.scale_cells,
        large_studies.scale_whole,
        large_studies.scale_at_once,
        scale.scale_index,
        scale.ease,
        live.gateway,
        live.system,
        live.trials,
        live.cases,
        llama_cpp.llamacpp,
        chat.chat,
        titles.titles,
        understanding.understanding,
        recommending.recommending,
        neural.neural,
        simulation.simulation,
        judges.judges,
        requests.requests,
        real_requests.real_requests,
    )
}


def _named(name: str) -> list[str]:
    """List the benchmarks that a name chooses: `scale` stands for all that begin with `scale_`."""
    return [each for each in BENCHMARKS if each == name or each.startswith(f"{name}_")]


def main(names: list[str]) -> int:
    if not all(map(_named, names)):
        raise SystemExit(f"Choose from: {', '.join(BENCHMARKS)}")
    missed = False
    for name in [each for given in names for each in _named(given)] or BENCHMARKS:
        with TemporaryDirectory() as folder:
            for figure in BENCHMARKS[name](Path(folder)):
                print(figure, flush=True)
                missed |= not figure.is_met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
