"""The training settings that all methods share. They travel as this one object, from the plan to the loop."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Schedule = Literal["constant", "cosine", "step", "inverse"]


class TrainingSettings(BaseModel):
    """A new field's default must leave training as it was: runs that keep a default do not name it in their ID."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    batch_size: int = Field(default=50, ge=2, le=65_536, description="windows per domain and step")
    learning_rate: float = Field(default=1e-3, gt=0, description="at the first step")
    weight_decay: float = Field(default=0.0, ge=0, description="an L2 penalty; under adamw, decoupled")
    jitter: float = Field(default=0.0, ge=0, description="random offset per window and sensor, in standard deviations")
    epochs: int | None = Field(default=None, ge=1, description="of the source; replaces a profile's budget")
    optimiser: Literal["adam", "adamw", "sgd"] = Field(default="adam", description="adam, adamw, or sgd with momentum")
    schedule: Schedule = Field(default="constant", description="of the rate: constant, cosine, step or inverse")

    def stated(self) -> dict[str, Any]:
        """The settings as tables state them. Adam at a constant rate goes without saying."""
        usual = {"optimiser", "schedule"} - self.model_dump(exclude_defaults=True).keys()
        return self.model_dump(exclude=usual, exclude_none=True)
