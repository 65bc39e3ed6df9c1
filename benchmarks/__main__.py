import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    calibration,
    chat,
    growth,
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
        scale.scale,
        scale.ease,
        live.gateway,
        live.system,
        live.trials,
        live.cases,
        llama_cpp.llamacpp,
        chat.chat,
        understanding.understanding,
        recommending.recommending,
        neural.neural,
        simulation.simulation,
        requests.requests,
        real_requests.real_requests,
    )
}


def main(names: list[str]) -> int:
    if set(names) - set(BENCHMARKS):
        raise SystemExit(f"Choose from: {', '.join(BENCHMARKS)}")
    missed = False
    for name in names or BENCHMARKS:
        with TemporaryDirectory() as folder:
            for figure in BENCHMARKS[name](Path(folder)):
                print(figure, flush=True)
                missed |= not figure.is_met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
