"""How and where runs are executed. None of these settings changes a result."""

from pydantic import Field

from foredune.settings import BaseConfig


class RunConfig(BaseConfig):
    max_failed_share: float = Field(0.0, ge=0, lt=1)
    """Fraction of a stage's runs that may fail before the study stops."""
    attempts: int = Field(3, ge=1, le=10)
    """Maximum number of attempts for a run whose failure is transient."""
    keep_folders: bool = False
    """Keep the whole case directory of new runs, not only their result and log."""
    scratch: str | None = None
    """Directory for runs in progress, such as `$TMPDIR`. By default the system's temporary one."""
    dask_scheduler: str | None = None
    """Address of a Dask scheduler that gathers the results. Its workers must see the study."""


class ClusterConfig(BaseConfig):
    account: str | None = None
    """SLURM account."""
    partition: str | None = None
    """SLURM partition. The cluster's default otherwise."""
    cores_per_job: int = Field(8, ge=1)
    """Cores that a job of many runs requests and uses."""
    job_minutes: float = Field(30, gt=0)
    """Runs are grouped into jobs that are expected to take about this long."""
    max_minutes: int | None = Field(None, ge=1)
    """Maximum time that a job may request, if that is less than the partition's limit."""
    max_memory_mb: int = Field(64_000, ge=500)
    """Maximum memory that a job may request."""
