"""Turn requests into jobs, and look after the jobs that this server runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from pydantic import Field, ValidationError

from posewire.evaluation.options import Options
from posewire.service.evaluating import runner
from posewire.service.evaluating.jobs import Job, JobFolder, Jobs
from posewire.service.evaluating.order import Order
from posewire.service.evaluating.uploads import Form
from posewire_protocol.messages import describe

MAX_UNFINISHED = 8  # among all replicas
_SWEEP_EVERY_S = 60


class JobOptions(Options):
    model: str | None = Field(
        default=None, max_length=255, description="`refiner` or `ensemble`. Default: the server's own."
    )


class Intake:
    def __init__(self, state_dir: Path, model: str, detector_dir: Path | None) -> None:
        self.jobs = Jobs(state_dir / "evaluations")
        self._models = {"refiner": "refiner", "ensemble": "ensemble", Path(model).name.lower(): model, "": model}
        self._detector_dir = detector_dir
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        self._tasks.add(asyncio.create_task(self._keep_tidy()))
        yield
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_tidy(self) -> None:
        while True:
            with suppress(OSError):
                await asyncio.to_thread(self.jobs.sweep)
            await asyncio.sleep(_SWEEP_EVERY_S)

    async def start(self, request: Request, query: JobOptions) -> tuple[JobFolder, asyncio.Task[Job], JobOptions]:
        """Take in the upload and set it going. Options may come as form fields too."""
        self._model(query)
        folder, job, lock = self.jobs.create()
        try:
            if sum(not other.has_ended for other in await asyncio.to_thread(self.jobs.sweep)) > MAX_UNFINISHED:
                raise HTTPException(429, f"{MAX_UNFINISHED} evaluations are under way; wait for one, or cancel it")
            form = Form(folder.scratch)
            await form.receive(request)
            try:
                asked = query.model_validate(query.model_dump() | form.texts())
            except ValidationError as error:
                raise HTTPException(422, describe(error)) from None
            options = Options(**asked.model_dump(include=set(Options.model_fields)))
            order = Order(
                files=list(form.files), options=options, model=self._model(asked), detector_dir=self._detector_dir
            )
            job = folder.update(job, state="queued")
        except BaseException:
            await asyncio.to_thread(folder.remove)
            folder.unlock(lock)
            raise
        task = asyncio.create_task(runner.run(folder, job, order, lock))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return folder, task, asked

    def _model(self, asked: JobOptions) -> str:
        """Chosen by name, never by path."""
        if (name := (asked.model or "").lower()) not in self._models:
            raise HTTPException(422, f"model must be one of {', '.join(filter(None, self._models))}")
        return self._models[name]

    def find(self, job_id: str) -> tuple[JobFolder, Job]:
        if not (job := self.jobs.find(job_id)):
            raise HTTPException(404, f"there is no job {job_id}; it may have been removed")
        return JobFolder(self.jobs.folder / job_id), job
