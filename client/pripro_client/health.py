"""The owner's answers to screening. Only the safety filter reads them; no task does."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct


class Health(Struct, frozen=True, kw_only=True):
    screened: bool | None = None
    """The questions are answered, and every flag that is not set means no."""
    symptoms: bool | None = None
    infection: bool | None = None
    head_cold: bool | None = None
    """An infection, if there is one, is a head cold and no more."""
    fever: bool | None = None
    supervised_only: bool | None = None
    cleared: bool | None = None
    active: bool | None = None
    activity_rating: Annotated[int, Meta(ge=0, le=7)] | None = None
    systolic: Annotated[int, Meta(ge=50, le=300)] | None = None
    diastolic: Annotated[int, Meta(ge=30, le=200)] | None = None
    blood_thinners: bool | None = None
    beta_blockers: bool | None = None
    kidney_disease: bool | None = None
    retinopathy: bool | None = None
    neuropathy: bool | None = None
    foot_ulcer: bool | None = None
    glaucoma: bool | None = None
    osteoporosis: bool | None = None
    # The device notes these itself as the answers change.
    screened_on: datetime | None = None
    cleared_on: datetime | None = None
    fever_ended: datetime | None = None
