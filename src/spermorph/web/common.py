"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel, Field

from spermorph.lab.sample import Sample
from spermorph.lab.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Here = Annotated[Workspace, Depends(_workspace)]


def _sample(name: str, workspace: Here) -> Sample:
    return workspace.sample(name)


Opened = Annotated[Sample, Depends(_sample)]
Number = Annotated[int, Field(ge=1, le=2**53)]
Key = Annotated[int, Path(ge=1, le=2**53)]


class Authored(BaseModel):
    """A request that changes a sample."""

    who: str = Field("", description="The person's name, for the record of changes.")
