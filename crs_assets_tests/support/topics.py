"""Which of the tables and figures a study cannot have."""

from inspect import signature

from crs_assets.report.topics import topics
from crs_assets.runs.graph import builder_of
from crs_assets.study.loading import load_study


def topics_of_other_studies(workspace, file="study.yaml"):
    """Name the topics that read only assets which this study does not have."""
    graph = builder_of(load_study(str(workspace.folder / file)), workspace.home).graph
    has = {step.name: bool(graph.parts(step)) for step in graph.all_steps}

    def is_foreign(topic):
        read = has.keys() & signature(topic.table or topic.figure).parameters.keys()
        return read and not any(has[name] for name in read)

    return {name for name, topic in topics().items() if is_foreign(topic)}
