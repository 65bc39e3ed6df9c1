"""The types of the arguments that many assets take. Each is annotated with its need."""

from typing import Annotated

from crs_assets.catalog.items import Catalog
from crs_assets.components.assets import CATALOG, EXAMPLES, QUERIES
from crs_assets.components.queries import Example, Query
from crs_assets.engine.inputs import HOME, INPUTS, LOCATE, PROGRESS
from crs_assets.engine.task import Task
from crs_assets.progress import Progress
from crs_assets.settings.fields import Locate
from crs_assets.storage.home import Home

Items = Annotated[Catalog, CATALOG]
Examples = Annotated[list[Example], EXAMPLES]
Queries = Annotated[list[Query], QUERIES]
InHome = Annotated[Home, HOME]
Locator = Annotated[Locate, LOCATE]
Reporter = Annotated[Progress, PROGRESS]
OwnInputs = Annotated[Task, INPUTS]
