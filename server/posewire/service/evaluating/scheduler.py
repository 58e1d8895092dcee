"""Turn requests into jobs, and look after the jobs that this server runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from fastapi import FastAPI, HTTPException, Request
from pydantic import Field, ValidationError

from posewire.evaluation.options import Options
from posewire.service.evaluating import runner
from posewire.service.evaluating.jobs import NAMED_FILES, Job, JobFolder, Jobs
from posewire.service.evaluating.uploads import MultipartUpload
from posewire.service.evaluating.worker_input import WorkerInput
from posewire_protocol.messages import describe

MAX_UNFINISHED = 8  # among all replicas
_SWEEP_EVERY_S = 60


class JobOptions(Options):
    model: str | None = Field(
        default=None, max_length=255, description="`refiner` or `ensemble`. Default: the server's own."
    )


AnyJobOptions = TypeVar("AnyJobOptions", bound=JobOptions)


@dataclass(frozen=True)
class StartedJob(Generic[AnyJobOptions]):
    job: Job  # as it was queued
    folder: JobFolder
    options: AnyJobOptions  # from the query and the form together
    task: asyncio.Task[Job]  # gives the job as it ended


class Scheduler:
    def __init__(self, state_dir: Path, model: str, detector_dir: Path | None) -> None:
        self.jobs = Jobs(state_dir / "evaluations")
        self.models = {"refiner": "refiner", "ensemble": "ensemble", Path(model).name.lower(): model}  # by name
        self._default_model = model
        self._detector_dir = detector_dir
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        self._tasks.add(asyncio.create_task(self._keep_sweeping()))
        yield
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def start(self, request: Request, query: AnyJobOptions) -> StartedJob[AnyJobOptions]:
        """Take in the upload and set it going. Options may come as form fields too."""
        self._chosen_model(query)  # a wrong name is refused before the upload
        folder, job = self.jobs.create()
        try:
            await self._check_capacity()
            upload = MultipartUpload(folder.scratch)
            await upload.receive(request)
            options = _with_form_fields(query, upload.text_fields())
            worker_input = WorkerInput(
                files=list(upload.files),
                options=Options(**options.model_dump(include=set(Options.model_fields))),
                model=self._chosen_model(options),
                detector_dir=self._detector_dir,
            )

            job.state = "queued"
            job.file_names = [name for _, name in worker_input.files[:NAMED_FILES]]
            job.file_count = len(worker_input.files)
            job.options = options.model_dump(include=set(JobOptions.model_fields), exclude_defaults=True)
            folder.write(job)
        except BaseException:
            await asyncio.to_thread(folder.remove)
            folder.unlock()
            raise
        task = asyncio.create_task(runner.run(folder, job.model_copy(), worker_input))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return StartedJob(job, folder, options, task)

    def find(self, job_id: str) -> Job:
        job = self.jobs.find(job_id)
        if job is None:
            raise HTTPException(404, f"there is no job {job_id}; it may have been removed")
        return job

    async def _keep_sweeping(self) -> None:
        while True:
            with suppress(OSError):
                await asyncio.to_thread(self.jobs.sweep)
            await asyncio.sleep(_SWEEP_EVERY_S)

    async def _check_capacity(self) -> None:
        jobs = await asyncio.to_thread(self.jobs.sweep)
        if sum(not job.has_ended for job in jobs) > MAX_UNFINISHED:  # the new job is among them
            raise HTTPException(429, f"{MAX_UNFINISHED} evaluations are under way; wait for one, or cancel it")

    def _chosen_model(self, options: JobOptions) -> str:
        """Chosen by name, never by path."""
        if not options.model:
            return self._default_model
        if options.model.lower() not in self.models:
            raise HTTPException(422, f"model must be one of {', '.join(self.models)}")
        return self.models[options.model.lower()]


def _with_form_fields(query: AnyJobOptions, fields: dict[str, str]) -> AnyJobOptions:
    try:
        return query.model_validate(query.model_dump() | fields)
    except ValidationError as error:
        raise HTTPException(422, describe(error)) from None
