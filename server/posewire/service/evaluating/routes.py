"""The addresses under /evaluate."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, HTTPException, Query, Request, Response

from posewire.evaluation.report import POLICY, Format, render
from posewire.evaluation.result import Result
from posewire.service.evaluating import runner
from posewire.service.evaluating.intake import Intake, JobOptions
from posewire.service.evaluating.jobs import ID_PATTERN, Job, JobFolder
from posewire.service.problems import problems

_CANCEL_PATIENCE_S = 10
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html"}

JobId = Annotated[str, fastapi.Path(pattern=ID_PATTERN)]


class RunOptions(JobOptions):
    format: Format = "json"


_FILES = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": ["file"], "properties": {"file": _FILES}}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}
_UPLOAD_PROBLEMS = problems(
    {
        400: "The upload is cut off or malformed",
        408: "The upload stalled",
        413: "The upload is past a limit",
        415: "The body is not multipart",
        422: "A file or an option cannot be used",
        429: "Too many evaluations are under way",
    }
)
_JOB_PROBLEMS = problems({404: "No such job", 422: "A parameter is wrong"})
_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {"model": Result, "content": {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/html")}}
}


def _answer(folder: JobFolder, kind: Format) -> Response:
    try:
        result = Result.model_validate_json(folder.result.read_bytes())
    except FileNotFoundError:
        raise HTTPException(404, "the job has been removed") from None
    headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff"}
    if kind == "csv":
        headers["Content-Disposition"] = 'attachment; filename="evaluation.csv"'
    return Response(render(result, kind), media_type=_MEDIA_TYPES[kind], headers=headers)


async def _cancel_on_leaving(request: Request, folder: JobFolder) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    folder.cancel()


def create_router(state_dir: Path, model: str, detector_dir: Path | None) -> APIRouter:
    intake = Intake(state_dir, model, detector_dir)
    router = APIRouter(prefix="/evaluate", tags=["Evaluation"], lifespan=intake.lifespan)

    @router.post("", openapi_extra=_BODY, responses=_ANSWER | _UPLOAD_PROBLEMS | problems({409: "It was cancelled"}))
    async def evaluate(request: Request, options: Annotated[RunOptions, Query()]) -> Response:
        """Score a model on 2D keypoints or video and their 3D truth, and wait for the answer. Nothing is kept.

        Send VideoPose3D's `.npz` files, the official `.cdf` files, mmpose's `.npz`, h36m-fetch's `annot.h5`,
        MotionBERT's `.pkl`, a video or keypoint file with its 3D, a clip with a `truth` field, or a zip of them.
        `metadata.xml` or `camera-parameters.json` gives the cameras, which are solved otherwise.
        Closing the connection cancels the run.
        """
        folder, task, asked = await intake.start(request, options)
        assert isinstance(asked, RunOptions)
        watcher = asyncio.create_task(_cancel_on_leaving(request, folder))
        try:
            job = await task
            if job.state != "done":
                raise HTTPException(job.error_status or 409, job.error or "the evaluation was cancelled")
            return await asyncio.to_thread(_answer, folder, asked.format)
        finally:
            watcher.cancel()
            folder.remove()

    @router.post("/jobs", status_code=202, openapi_extra=_BODY, responses=_UPLOAD_PROBLEMS)
    async def start_job(request: Request, response: Response, options: Annotated[JobOptions, Query()]) -> Job:
        """Take the same files as `POST /evaluate`, and answer as soon as they are stored."""
        folder, _, _ = await intake.start(request, options)
        response.headers["Location"] = f"/evaluate/jobs/{folder.path.name}"
        return intake.find(folder.path.name)[1]

    @router.get("/jobs")
    def list_jobs() -> list[Job]:
        """The newest first."""
        return intake.jobs.sweep()

    @router.get("/jobs/{job_id}", responses=_JOB_PROBLEMS)
    def get_job(job_id: JobId) -> Job:
        """Its state and progress."""
        return intake.find(job_id)[1]

    @router.get("/jobs/{job_id}/result", responses=_ANSWER | _JOB_PROBLEMS | problems({409: "The job is not done"}))
    def get_result(job_id: JobId, format: Format = "json") -> Response:
        """The answer of a job that is done."""
        folder, job = intake.find(job_id)
        if job.state != "done":
            raise HTTPException(409, f"the job failed: {job.error}" if job.error else f"the job is {job.state}")
        return _answer(folder, format)

    @router.delete("/jobs/{job_id}", responses=_JOB_PROBLEMS)
    async def cancel_job(job_id: JobId) -> Job:
        """Cancel a job that is under way, or remove one that has ended. The answer is its last state."""
        folder, job = await asyncio.to_thread(intake.find, job_id)
        if job.has_ended:
            await asyncio.to_thread(folder.remove)
            return job
        folder.cancel()
        for _ in range(round(_CANCEL_PATIENCE_S / runner.POLL_S)):
            await asyncio.sleep(runner.POLL_S)
            if (job := folder.read() or job.model_copy(update={"state": "cancelled"})).has_ended:
                break
        return job

    return router
