"""The addresses under /evaluate."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel

from posewire.evaluation.report import POLICY, Format, render
from posewire.evaluation.result import EvaluationResult
from posewire.service.evaluating import runner
from posewire.service.evaluating.jobs import ID_PATTERN, Job, JobFolder
from posewire.service.evaluating.scheduler import JobOptions, Scheduler
from posewire.service.problems import problems
from posewire_protocol.layouts import LAYOUTS

_CANCEL_TIMEOUT_S = 10
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html"}

JobId = Annotated[str, fastapi.Path(pattern=ID_PATTERN)]


class RunOptions(JobOptions):
    format: Format = "json"


class OptionChoices(BaseModel):
    """What this server takes for the options that have a list of values."""

    models: list[str]
    layouts: list[str]


# For the OpenAPI description. FastAPI cannot infer the body, since we read it as a stream.
_FILES_SCHEMA = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
_FORM_SCHEMA = {"type": "object", "required": ["file"], "properties": {"file": _FILES_SCHEMA}}
_UPLOAD_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM_SCHEMA}}}}
_UPLOAD_PROBLEMS = problems(
    {
        400: "The upload is cut off or malformed",
        408: "The upload stalled",
        413: "The upload is past a limit",
        415: "The body is not multipart",
        422: "A file or an option cannot be used",
        429: "Too many evaluations are under way",
        507: "The upload cannot be stored",
    }
)
_JOB_PROBLEMS = problems({404: "No such job", 422: "A parameter is wrong"})
_RESULT_FORMATS: dict[int | str, dict[str, Any]] = {
    200: {
        "model": EvaluationResult,
        "content": {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/html")},
    }
}


def _result_response(folder: JobFolder, format: Format) -> Response:
    try:
        result = EvaluationResult.model_validate_json(folder.result.read_bytes())
    except FileNotFoundError:
        raise HTTPException(404, "the job has been removed") from None
    headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff"}
    disposition = "attachment" if format == "csv" else "inline"
    headers["Content-Disposition"] = f'{disposition}; filename="evaluation.{format}"'
    return Response(render(result, format), media_type=_MEDIA_TYPES[format], headers=headers)


async def _cancel_on_leaving(request: Request, folder: JobFolder) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    folder.cancel()


def create_router(state_dir: Path, model: str, detector_dir: Path | None) -> APIRouter:
    scheduler = Scheduler(state_dir, model, detector_dir)
    router = APIRouter(prefix="/evaluate", tags=["Evaluation"], lifespan=scheduler.lifespan)

    @router.post(
        "",
        openapi_extra=_UPLOAD_BODY,
        responses=_RESULT_FORMATS | _UPLOAD_PROBLEMS | problems({409: "It was cancelled"}),
    )
    async def evaluate(request: Request, options: Annotated[RunOptions, Query()]) -> Response:
        """Score a model on 2D keypoints or video and their 3D truth, and wait for the answer. Nothing is kept.

        Send VideoPose3D's `.npz` files, the official `.cdf` files, mmpose's `.npz`, h36m-fetch's `annot.h5`,
        MotionBERT's `.pkl`, a video or keypoint file with its 3D, a clip with a `truth` field, or a zip of them.
        `metadata.xml` or `camera-parameters.json` gives the cameras, which are solved otherwise.
        Closing the connection cancels the run.
        """
        started = await scheduler.start(request, options)
        cancelling = asyncio.create_task(_cancel_on_leaving(request, started.folder))
        try:
            job = await started.task
            if job.state != "done":
                raise HTTPException(job.error_status or 409, job.error or "the evaluation was cancelled")
            return await asyncio.to_thread(_result_response, started.folder, started.options.format)
        finally:
            cancelling.cancel()
            started.folder.remove()

    @router.get("/choices")
    def choices() -> OptionChoices:
        """The values of `model` and `layout`."""
        return OptionChoices(models=list(scheduler.models), layouts=list(LAYOUTS))

    @router.post("/jobs", status_code=202, openapi_extra=_UPLOAD_BODY, responses=_UPLOAD_PROBLEMS)
    async def start_job(request: Request, response: Response, options: Annotated[JobOptions, Query()]) -> Job:
        """Take the same files as `POST /evaluate`, and answer as soon as they are stored."""
        started = await scheduler.start(request, options)
        response.headers["Location"] = f"/evaluate/jobs/{started.job.id}"
        return started.job

    @router.get("/jobs")
    def list_jobs() -> list[Job]:
        """The newest first."""
        return scheduler.jobs.sweep()

    @router.get("/jobs/{job_id}", responses=_JOB_PROBLEMS)
    def get_job(job_id: JobId) -> Job:
        """Its state and progress."""
        return scheduler.find(job_id)

    @router.get(
        "/jobs/{job_id}/result", responses=_RESULT_FORMATS | _JOB_PROBLEMS | problems({409: "The job is not done"})
    )
    def get_result(job_id: JobId, format: Format = "json") -> Response:
        """The answer of a job that is done."""
        job = scheduler.find(job_id)
        if job.state != "done":
            raise HTTPException(409, f"the job failed: {job.error}" if job.error else f"the job is {job.state}")
        return _result_response(scheduler.jobs.folder_of(job_id), format)

    @router.delete("/jobs/{job_id}", responses=_JOB_PROBLEMS)
    async def cancel_job(job_id: JobId) -> Job:
        """Cancel a job that is under way, or remove one that has ended. The answer is its last state."""
        job = await asyncio.to_thread(scheduler.find, job_id)
        folder = scheduler.jobs.folder_of(job_id)
        if job.has_ended:
            await asyncio.to_thread(folder.remove)
            return job
        folder.cancel()
        for _ in range(round(_CANCEL_TIMEOUT_S / runner.POLL_S)):
            await asyncio.sleep(runner.POLL_S)
            if latest := folder.read():
                job = latest
            else:  # `POST /evaluate` removes its job as soon as that ends
                job.state = "cancelled"
            if job.has_ended:
                break
        return job

    return router
